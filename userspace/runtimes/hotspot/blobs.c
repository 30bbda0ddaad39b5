// SPDX-License-Identifier: GPL-2.0-only
/*
 * The code cache: the interpreter, stubs and compiled methods. Each is copied whole when a sample
 * first needs it, so that it can be used after the VM has gone. Compiled methods and stubs can be
 * freed.
 */
#include "base/clock.h"
#include "base/text.h"
#include "runtimes/hotspot/vm.h"

/* For how long after it was last seen a method is believed, once the VM cannot be asked. */
#define LAST_SEEN_LIFE (2 * NS_PER_S)
/* One that was seen this recently may have been running for a part of this round. */
#define IN_USE_TIME (500 * NS_PER_MS)

enum {
	MAX_HEAPS = 8,
	MAX_HOPS = 4096,
	FREE_SEGMENT = 0xff,
	MAX_CODELETS = 1024,
	LARGEST_FRAME = 1 << 20
};

bool vm_read_heaps(struct vm *vm)
{
	uint64_t array = vm_pointer(vm, 0, VM_HEAPS), heaps = vm_pointer(vm, array, ARRAY_DATA);
	uint64_t count = vm_pointer(vm, array, ARRAY_LENGTH);

	vm->heaps.count = 0;
	for (uint64_t i = 0; array && i < count && i < MAX_HEAPS; i++) {
		uint64_t heap = memory_number(vm->runtime, heaps + i * sizeof(heap), sizeof(heap));
		uint64_t memory = heap + vm->fields[HEAP_MEMORY].offset;

		vec_push(
			&vm->heaps,
			(struct vm_heap){ vm_pointer(vm, memory, SPACE_START),
					  vm_pointer(vm, memory, SPACE_END),
					  vm_pointer(vm, heap + vm->fields[HEAP_SEGMENT_MAP].offset,
						     SPACE_START),
					  vm_pointer(vm, heap, HEAP_SEGMENT_SHIFT) % 32 });
	}
	if (memory_is_rationed(vm->runtime))
		vm->heaps.count = 0;
	vm->start = UINT64_MAX;
	vec_for_each(heap, &vm->heaps) {
		vm->start = MIN(heap->start, vm->start);
		vm->end = MAX(heap->end, vm->end);
	}
	return vm->start < vm->end;
}

static const struct vm_heap *find_heap(const struct vm *vm, uint64_t address)
{
	vec_for_each(heap, &vm->heaps)
		if (address >= heap->start && address < heap->end)
			return heap;
	return NULL;
}

/* The map has a byte for each segment, which says how far back to go towards its block's first. */
static uint64_t find_used_block(const struct vm *vm, uint64_t address)
{
	const struct vm_heap *heap = find_heap(vm, address);
	uint64_t segment = heap ? (address - heap->start) >> heap->shift : 0;
	uint8_t hop;

	for (int hops = 0; heap && hops < MAX_HOPS; hops++, segment -= hop) {
		if (!memory_read(vm->runtime, heap->segment_map + segment, &hop, 1) ||
		    hop == FREE_SEGMENT || hop > segment)
			break;
		if (hop)
			continue;

		uint64_t block = heap->start + (segment << heap->shift);

		return vm_read(vm, block, BLOCK_IS_USED) ? block : 0;
	}
	return 0;
}

/* Version 25 has offsets from `base` where the earlier ones have addresses. */
static uint64_t read_place(const struct vm *vm, uint64_t blob, enum vm_member member, uint64_t base)
{
	return vm_pointer(vm, blob, member) +
	       (vm->fields[member].size == sizeof(uint64_t) ? 0 : base);
}

static void read_tables(struct vm *vm, uint64_t at, struct vm_blob *blob)
{
	bool are_apart = vm->version >= 25;
	uint64_t tables = are_apart ? vm_pointer(vm, at, NMETHOD_TABLES) : at;
	uint64_t mutable = are_apart ? vm_pointer(vm, at, BLOB_MUTABLE) : at;
	uint64_t metadata = read_place(vm, at, NMETHOD_METADATA, mutable);
	uint64_t scopes = read_place(vm, at, NMETHOD_SCOPES, tables);
	uint64_t pcs = read_place(vm, at, NMETHOD_PCS, tables);

	blob->metadata = vm_copy(
		vm, metadata, are_apart ? read_place(vm, at, BLOB_MUTABLE_SIZE, mutable) : scopes);
	blob->scopes = vm_copy(vm, scopes,
			       are_apart ? read_place(vm, at, NMETHOD_TABLES_SIZE, tables) : pcs);
	blob->pcs = vm_copy(vm, pcs, are_apart ? scopes : read_place(vm, at, NMETHOD_PCS_END, at));
}

static enum vm_member id_of(const struct vm_blob *blob)
{
	return blob->kind == BLOB_COMPILED ? NMETHOD_ID : BLOB_NAME;
}

static bool read_compiled(struct vm *vm, uint64_t at, struct vm_blob *blob)
{
	if (!(blob->method = vm_find_method(vm, vm_pointer(vm, at, NMETHOD_METHOD))))
		return false;
	blob->entry = read_place(vm, at, NMETHOD_ENTRY, blob->code.start);
	blob->frame_complete = read_place(vm, at, BLOB_FRAME_COMPLETE, blob->code.start);
	blob->stubs = read_place(vm, at, NMETHOD_STUBS, at);
	blob->deopt_handlers[0] = read_place(vm, at, NMETHOD_DEOPT, at);
	blob->deopt_handlers[1] = read_place(vm, at, NMETHOD_DEOPT_HANDLE, at);
	blob->original_pc = (int32_t)vm_read(vm, at, NMETHOD_ORIGINAL_PC);
	read_tables(vm, at, blob);
	return true;
}

static enum blob_kind kind_of(const char *name)
{
	static const struct {
		const char *name;
		enum blob_kind kind;
	} kinds[] = {
		{ "nmethod", BLOB_COMPILED },
		{ "native nmethod", BLOB_COMPILED },
		{ "Interpreter", BLOB_INTERPRETER },
		{ "I2C/C2I adapters", BLOB_ADAPTER },
		{ "vtable chunks", BLOB_FRAMELESS },
		{ "InlineCacheBuffer", BLOB_FRAMELESS },
		{ "MethodHandles adapters", BLOB_FRAMELESS },
		{ "DeoptimizationBlob", BLOB_DEOPTIMIZER },
		{ "UncommonTrapBlob", BLOB_DEOPTIMIZER },
	};

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		if (!strcmp(name, kinds[i].name))
			return kinds[i].kind;
	return BLOB_STUB;
}

static bool read_blob(struct vm *vm, uint64_t address, struct vm_blob *blob)
{
	uint64_t block = find_used_block(vm, address), at = block + vm->fields[BLOCK_TYPE].offset;
	char name[128];

	if (!block || vm_is_full(vm))
		return false;

	uint64_t start = read_place(vm, at, BLOB_CODE, at),
		 end = read_place(vm, at, BLOB_CODE_END, at);
	int64_t words = vm_read(vm, at, BLOB_FRAME_SIZE);

	memory_string(vm->runtime, vm_pointer(vm, at, BLOB_NAME), name, sizeof(name));
	if (start < at || address < start || address >= end || !*name)
		return false;
	*blob = (struct vm_blob){ .start = block,
				  .end = end,
				  .name = arena_copy(&vm->arena, name, strlen(name)),
				  .kind = kind_of(name),
				  .code = vm_copy(vm, start, end),
				  .frame_size = words > 0 && words < LARGEST_FRAME ?
							(int32_t)words * 8 :
							0 };
	blob->id = vm_pointer(vm, at, id_of(blob));
	blob->confirmed_in = vm->round;
	blob->confirmed_at = vm->runtime->runtimes->segment->now;
	/* A read that fails gives zeros, so what was read as the VM went is not to be kept. */
	return blob->code.size && (blob->kind != BLOB_COMPILED || read_compiled(vm, at, blob)) &&
	       !vm->runtime->read_error && !memory_is_rationed(vm->runtime) && !vm_is_full(vm);
}

/* Takes out the blobs that the new one overlaps: they have been freed. */
static void insert_blob(struct vm *vm, struct vm_blob *blob)
{
	size_t last = vec_count_up_to(&vm->blobs, start, blob->end - 1), first = last;

	while (first && vm->blobs.items[first - 1].blob->end > blob->start)
		vm->blobs.items[--first].blob->is_gone = true;
	vec_reserve(&vm->blobs, 1);
	memmove(vm->blobs.items + first + 1, vm->blobs.items + last,
		(vm->blobs.count - last) * sizeof(*vm->blobs.items));
	vm->blobs.count += first + 1 - last;
	vm->blobs.items[first] = (struct vm_range){ blob->start, blob };
}

struct vm_blob *vm_find_blob(struct vm *vm, uint64_t address)
{
	size_t after = vec_count_up_to(&vm->blobs, start, address);
	struct vm_blob *known = after ? vm->blobs.items[after - 1].blob : NULL, blob;

	/* An address in a known blob's header may be in the code of a later one. */
	bool is_inside = known && address >= known->code.start && address < known->end;

	if (is_inside && !known->is_gone)
		return known;
	/* If another has taken its place, this round's samples may be from before or after. */
	if (is_inside && known->replaced_in == vm->runtime->runtimes->segment->round)
		return !find_used_block(vm, address) && !vm->runtime->read_error ? known : NULL;
	runtimes_note_new_code(vm->runtime->runtimes);
	if (!read_blob(vm, address, &blob))
		return NULL;
	known = arena_copy(&vm->arena, &blob, sizeof(blob));
	insert_blob(vm, known);
	return known;
}

/* A freed block keeps its contents until that part of it is used again, so both are checked. */
static bool confirm_blob(struct vm *vm, struct vm_blob *blob, const uint8_t *header, size_t size)
{
	const struct segment *segment = vm->runtime->runtimes->segment;
	size_t skipped = vm->fields[BLOCK_TYPE].offset;

	blob->confirmed_in = segment->round;
	if (header) {
		blob->is_gone |= !vm_get(vm, header, size, BLOCK_IS_USED) ||
				 (uint64_t)vm_get(vm, header + skipped, size - skipped,
						  id_of(blob)) != blob->id;
		if (blob->is_gone && segment->now - blob->confirmed_at < IN_USE_TIME)
			blob->replaced_in = segment->round;
		blob->confirmed_at = segment->now;
	} else {
		blob->is_gone |= segment->now - blob->confirmed_at > LAST_SEEN_LIFE;
	}
	return !blob->is_gone;
}

/* A read costs as much as some twenty samples, so the count of unloaded classes comes along. */
bool vm_confirm_blobs(struct vm *vm)
{
	size_t size =
		vm->fields[BLOCK_TYPE].offset + vm->fields[NMETHOD_ID].offset + sizeof(uint64_t);
	bool are_there = true;

	do {
		size_t count = MIN(vm->unconfirmed.count,
				   MIN(BROKER_MAX_RANGES, BROKER_MAX_READ / size) - 1);
		size_t first = vm->unconfirmed.count -= count;
		struct memory_range ranges[BROKER_MAX_RANGES];
		uint8_t headers[BROKER_MAX_READ];

		for (size_t i = 0; i < count; i++)
			ranges[i] = (struct memory_range){ vm->unconfirmed.items[first + i]->start,
							   size };
		ranges[count] = (struct memory_range){ vm->unloads_address, sizeof(vm->unloads) };

		size_t read = memory_read_ranges(vm->runtime, ranges, count + !!vm->unloads_address,
						 headers);

		for (size_t i = 0; i < count; i++)
			are_there &=
				confirm_blob(vm, vm->unconfirmed.items[first + i],
					     i < read / size ? headers + i * size : NULL, size);
		if (read == count * size + sizeof(vm->unloads))
			memcpy(&vm->unloads, headers + count * size, sizeof(vm->unloads));
	} while (vm->unconfirmed.count);
	return are_there;
}

static void read_codelets(struct vm *vm, const struct vm_blob *blob)
{
	uint64_t queue = vm_pointer(vm, 0, VM_INTERPRETER),
		 at = vm_pointer(vm, queue, QUEUE_BUFFER);
	uint64_t end =
		MIN(at + vm_pointer(vm, queue, QUEUE_END), blob->code.start + blob->code.size);

	vm->codelets.count = 0;
	for (uint64_t size = 1;
	     at >= blob->code.start && at < end && size && vm->codelets.count < MAX_CODELETS;
	     at += size) {
		char name[32];

		size = MIN(vm_pointer(vm, at, CODELET_SIZE), end - at);
		memory_string(vm->runtime, vm_pointer(vm, at, CODELET_NAME), name, sizeof(name));
		vec_push(&vm->codelets,
			 (struct vm_codelet){ at, size,
					      text_starts_with(name, "method entry point") });
	}
}

bool vm_find_codelet(struct vm *vm, const struct vm_blob *blob, uint64_t address,
		     struct excerpt *code, bool *enters)
{
	if (!vm->codelets.count)
		read_codelets(vm, blob);

	size_t after = vec_count_up_to(&vm->codelets, start, address);

	if (!after)
		return false;

	const struct vm_codelet *codelet = &vm->codelets.items[after - 1];
	uint64_t offset = codelet->start - blob->code.start;

	if (offset > blob->code.size || codelet->size > blob->code.size - offset)
		return false;
	*code = (struct excerpt){ blob->code.bytes + offset, codelet->start, codelet->size, 8 };
	*enters = codelet->enters;
	return true;
}

/* Each scope has the offset of its caller's, its method's place in the metadata, and a bytecode. */
static void read_scopes(struct vm *vm, const struct vm_blob *blob, uint32_t scope,
			struct resolved *names)
{
	const uint8_t *end = blob->scopes.bytes + blob->scopes.size;

	for (size_t left = PROFILE_MAX_LOCATIONS; scope; left--) {
		const uint8_t *at = blob->scopes.bytes + MIN(scope, blob->scopes.size);
		uint64_t address = 0;

		scope = vm_next_number(vm, &at, end);

		uint64_t slot = (vm_next_number(vm, &at, end) - UINT64_C(1)) * sizeof(address);
		int64_t index = (int64_t)vm_next_number(vm, &at, end) - 1;

		if (slot < blob->metadata.size && blob->metadata.size - slot >= sizeof(address))
			memcpy(&address, blob->metadata.bytes + slot, sizeof(address));

		const struct vm_method *method =
			address && left ? vm_find_method(vm, address) : NULL;

		/* Without its name, those that were inlined into it are left out too. */
		if (method)
			names->locations[names->count++] = vm_locate(vm, method, index);
		else
			names->count = 0;
		if (!left)
			break;
	}
}

/* The compilers describe calls and safepoints. Any other instruction is counted with the next. */
bool vm_name_compiled(struct vm *vm, const struct vm_blob *blob, uint64_t ip, bool interrupted,
		      struct resolved *names)
{
	size_t size = vm->fields[PC_TYPE].offset;
	int64_t offset = (int64_t)(ip - blob->code.start), found = -1;

	names->count = names->symbol_offset = 0;
	for (size_t at = 0; ip && at + size <= blob->pcs.size; at += size) {
		uint32_t scope = (uint32_t)vm_get(vm, blob->pcs.bytes + at, size, PC_SCOPE);

		found = vm_get(vm, blob->pcs.bytes + at, size, PC_OFFSET);
		if (found >= offset + interrupted && scope) {
			read_scopes(vm, blob, scope, names);
			break;
		}
	}
	if (!names->count ||
	    strcmp(names->locations[names->count - 1].function, blob->method->name) != 0) {
		names->locations[0] = vm_locate(vm, blob->method, 0);
		names->locations[0].line *= !ip;
		names->count = 1;
	}
	return found == offset;
}
