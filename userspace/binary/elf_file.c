// SPDX-License-Identifier: GPL-2.0-only
#include "binary/elf_file.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/architecture.h"
#include "base/file.h"
#include "base/text.h"

enum { MAX_NOTE_BYTES = 64 * 1024, MAX_DYNAMIC_BYTES = 8192, MAX_SEGMENTS = 4096 };

/* A sparse file can be of any size at no cost, so loading from one needs a limit. */
#define MAX_LOAD_BYTES (UINT64_C(1) << 30)

bool elf_file_read_offset(const struct elf_file *file, uint64_t offset, void *buffer, size_t size)
{
	if (offset > file->size || size > file->size - offset)
		return false;
	for (size_t done = 0; done < size;) {
		ssize_t got =
			pread(file->fd, (char *)buffer + done, size - done, (off_t)(offset + done));

		if (got > 0)
			done += (size_t)got;
		else if (!got || errno != EINTR)
			return false;
	}
	return true;
}

void *elf_file_load(const struct elf_file *file, uint64_t offset, uint64_t size)
{
	if (size > file->size || size > MAX_LOAD_BYTES)
		return NULL;

	char *data = alloc_resize(NULL, size + 1, 1);

	if (!elf_file_read_offset(file, offset, data, size)) {
		free(data);
		return NULL;
	}
	data[size] = 0;
	return data;
}

void elf_notes_find_build_id(const char *notes, size_t size, size_t alignment, char *build_id)
{
	Elf32_Nhdr note;

	for (uint64_t at = 0; at + sizeof(note) <= size;) {
		memcpy(&note, notes + at, sizeof(note));

		uint64_t name = at + sizeof(note);
		uint64_t value = roundup(name + note.n_namesz, alignment);

		if (value + note.n_descsz > size)
			break;
		if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == 4 &&
		    !memcmp(notes + name, "GNU", 4) && note.n_descsz <= BUILD_ID_MAX_BYTES) {
			text_hex(notes + value, note.n_descsz, build_id);
			break;
		}
		at = roundup(value + note.n_descsz, alignment);
	}
}

static void read_build_id(struct elf_file *file, uint64_t offset, uint64_t size, uint64_t alignment)
{
	if (file->build_id[0] || size > MAX_NOTE_BYTES)
		return;

	char *notes = elf_file_load(file, offset, size);

	if (notes)
		elf_notes_find_build_id(notes, size, alignment, file->build_id);
	free(notes);
}

static bool is_plt(const char *name)
{
	return !strcmp(name, ".plt") || !strcmp(name, ".iplt") || text_starts_with(name, ".plt.");
}

static void read_sections(struct elf_file *file)
{
	Elf_Scn *section;
	GElf_Shdr header;
	size_t names;

	if (elf_getshdrstrndx(file->elf, &names))
		return;
	for (size_t i = 0; (section = elf_getscn(file->elf, i)) && gelf_getshdr(section, &header);
	     i++) {
		const char *name = elf_strptr(file->elf, names, header.sh_name);

		vec_push(&file->sections, (struct elf_section){ .name = name ? name : "",
								.address = header.sh_addr,
								.offset = header.sh_offset,
								.size = header.sh_size,
								.flags = header.sh_flags,
								.type = header.sh_type,
								.link = header.sh_link });
		if (name && is_plt(name)) {
			file->plt_start = file->plt_end ? MIN(file->plt_start, header.sh_addr) :
							  header.sh_addr;
			file->plt_end = MAX(file->plt_end, header.sh_addr + header.sh_size);
		}
	}
}

static bool may_parse = true;

void elf_file_allow_parsing(bool allowed)
{
	may_parse = allowed;
}

__attribute__((constructor)) static void start_libelf(void)
{
	elf_version(EV_CURRENT);
}

struct elf_file *elf_file_create(int fd)
{
	struct stat status;
	GElf_Ehdr header;
	GElf_Phdr program_header;

	if (!may_parse || fstat(fd, &status))
		return NULL;

	Elf *elf = elf_begin(fd, ELF_C_READ, NULL);

	if (!elf || !gelf_getehdr(elf, &header) || header.e_ident[EI_DATA] != ELFDATA2LSB ||
	    !ARCHITECTURE_RUNS(header.e_machine)) {
		elf_end(elf);
		return NULL;
	}

	struct elf_file *file = alloc_zeroed(1, sizeof(*file));

	file->elf = elf;
	file->fd = fd;
	file->is_32bit = header.e_ident[EI_CLASS] == ELFCLASS32;
	file->size = (uint64_t)status.st_size;
	file->inode = status.st_ino;
	file->mtime = file_mtime(&status);
	file->entry = header.e_entry;
	for (int i = 0; i < MAX_SEGMENTS && gelf_getphdr(elf, i, &program_header); i++)
		vec_push(&file->segments, program_header);
	vec_for_each(segment, &file->segments)
		if (!file->code.p_type && segment->p_type == PT_LOAD && segment->p_flags & PF_X)
			file->code = *segment;
	read_sections(file);
	/* Sections first: a debug file's segments may describe the file that it was split from. */
	vec_for_each(section, &file->sections)
		if (section->type == SHT_NOTE)
			read_build_id(file, section->offset, section->size, 4);
	vec_for_each(segment, &file->segments) {
		if (segment->p_type != PT_NOTE)
			continue;
		read_build_id(file, segment->p_offset, segment->p_filesz, 4);
		if (segment->p_align == 8)
			read_build_id(file, segment->p_offset, segment->p_filesz, 8);
	}
	return file;
}

struct elf_file *elf_file_adopt(int fd)
{
	if (fd < 0)
		return NULL;

	struct elf_file *file = elf_file_create(fd);

	if (file)
		file->owns_fd = true;
	else
		close(fd);
	return file;
}

void elf_file_destroy(struct elf_file *file)
{
	if (!file)
		return;
	elf_end(file->elf);
	elf_file_close(file);
	free(file->path);
	vec_free(&file->segments);
	vec_free(&file->sections);
	free(file);
}

void elf_file_close(struct elf_file *file)
{
	if (file && file->owns_fd)
		close_if_open(file->fd);
	if (file)
		file->fd = -1;
}

bool elf_file_reopen(struct elf_file *file, int fd)
{
	struct stat status;

	file->fd = fd;
	if (file->owns_fd &&
	    (fstat(fd, &status) || status.st_ino != file->inode ||
	     (uint64_t)status.st_size != file->size || file_mtime(&status) != file->mtime))
		elf_file_close(file);
	return file->fd >= 0;
}

bool elf_file_address_of(const struct elf_file *file, uint64_t offset, uint64_t *address)
{
	bool found = false;

	if (offset - file->code.p_offset < file->code.p_filesz) {
		*address = offset + elf_file_code_shift(file);
		return true;
	}
	vec_for_each(segment, &file->segments) {
		if (segment->p_type != PT_LOAD || offset - segment->p_offset >= segment->p_filesz)
			continue;
		*address = offset - segment->p_offset + segment->p_vaddr;
		found = true;
		if (segment->p_flags & PF_X)
			break;
	}
	return found;
}

uint64_t elf_file_offset_of(const struct elf_file *file, uint64_t address, uint64_t *offset)
{
	vec_for_each(segment, &file->segments) {
		uint64_t skipped = address - segment->p_vaddr;

		if (segment->p_type == PT_LOAD && skipped < segment->p_filesz) {
			*offset = segment->p_offset + skipped;
			return segment->p_filesz - skipped;
		}
	}
	return 0;
}

size_t elf_file_read(const struct elf_file *file, uint64_t address, void *buffer, size_t size)
{
	uint64_t offset, room = elf_file_offset_of(file, address, &offset);

	size = MIN(size, room);
	return size && elf_file_read_offset(file, offset, buffer, size) ? size : 0;
}

const GElf_Phdr *elf_file_segment(const struct elf_file *file, uint32_t type)
{
	vec_for_each(segment, &file->segments)
		if (segment->p_type == type)
			return segment;
	return NULL;
}

const struct elf_section *elf_file_section(const struct elf_file *file, const char *name)
{
	vec_for_each(section, &file->sections)
		if (section->type != SHT_NOBITS && section->size && !strcmp(section->name, name))
			return section;
	return NULL;
}

const struct elf_section *elf_file_section_at(const struct elf_file *file, uint64_t address)
{
	vec_for_each(section, &file->sections)
		if ((section->flags & (SHF_ALLOC | SHF_TLS)) == SHF_ALLOC &&
		    address - section->address < section->size)
			return section;
	return NULL;
}

bool elf_file_has_code_at(const struct elf_file *file, uint64_t address)
{
	const struct elf_section *section = elf_file_section_at(file, address);

	return section && section->flags & SHF_EXECINSTR;
}

bool elf_file_in_plt(const struct elf_file *file, uint64_t address)
{
	const struct elf_section *section = address >= file->plt_start && address < file->plt_end ?
						    elf_file_section_at(file, address) :
						    NULL;

	return section && is_plt(section->name);
}

uint64_t elf_file_dynamic_value(const struct elf_file *file, int64_t tag)
{
	const GElf_Phdr *segment = elf_file_segment(file, PT_DYNAMIC);
	size_t word = file->is_32bit ? 4 : 8;
	uint8_t entries[MAX_DYNAMIC_BYTES];

	if (!segment)
		return 0;

	size_t size = MIN(segment->p_filesz, sizeof(entries));

	if (!elf_file_read_offset(file, segment->p_offset, entries, size))
		return 0;
	for (size_t at = 0; at + 2 * word <= size; at += 2 * word) {
		uint64_t found = 0, value = 0;

		memcpy(&found, entries + at, word);
		memcpy(&value, entries + at + word, word);
		if (found == DT_NULL)
			break;
		if (found == (uint64_t)tag)
			return value;
	}
	return 0;
}

bool elf_file_has_data_at(const struct elf_file *file, uint64_t address)
{
	vec_for_each(segment, &file->segments)
		if (segment->p_type == PT_LOAD && address - segment->p_vaddr < segment->p_memsz)
			return (segment->p_flags & (PF_W | PF_X)) == PF_W;
	return false;
}

uint64_t elf_file_code_shift(const struct elf_file *file)
{
	return file->code.p_vaddr - file->code.p_offset;
}
