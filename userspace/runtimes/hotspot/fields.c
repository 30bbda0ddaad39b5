// SPDX-License-Identifier: GPL-2.0-only
/* Where HotSpot's structures have their fields, from gHotSpotVMStructs and gHotSpotVMTypes. */
#include "base/text.h"
#include "runtimes/hotspot/vm.h"

enum { MAX_ENTRIES = 4096, LARGEST_OFFSET = 1024, LARGEST_COPY = 8 << 20 };

/*
 * A member may have several rows, for several versions. A row without a field is for a type's size.
 */
static const struct {
	enum vm_member member;
	const char *type, *field;
} wanted[] = {
	{ VM_VERSION, "Abstract_VM_Version", "_vm_major_version" },
	{ VM_COUNTERS, "PerfMemory", "_start" },
	{ VM_COUNTERS_END, "PerfMemory", "_top" },
	{ VM_CALL_STUB_RETURN, "StubRoutines", "_call_stub_return_address" },
	{ VM_INTERPRETER, "AbstractInterpreter", "_code" },
	{ VM_HEAPS, "CodeCache", "_heaps" },
	{ ARRAY_LENGTH, "GrowableArrayBase", "_len" },
	{ ARRAY_DATA, "GrowableArray<int>", "_data" },
	{ HEAP_MEMORY, "CodeHeap", "_memory" },
	{ HEAP_SEGMENT_MAP, "CodeHeap", "_segmap" },
	{ HEAP_SEGMENT_SHIFT, "CodeHeap", "_log2_segment_size" },
	{ SPACE_START, "VirtualSpace", "_low_boundary" },
	{ SPACE_END, "VirtualSpace", "_high_boundary" },
	{ BLOCK_TYPE, "HeapBlock", NULL },
	{ BLOCK_IS_USED, "HeapBlock::Header", "_used" },
	{ QUEUE_BUFFER, "StubQueue", "_stub_buffer" },
	{ QUEUE_END, "StubQueue", "_queue_end" },
	{ CODELET_SIZE, "InterpreterCodelet", "_size" },
	{ CODELET_NAME, "InterpreterCodelet", "_description" },
	{ BLOB_NAME, "CodeBlob", "_name" },
	{ BLOB_CODE, "CodeBlob", "_code_begin" },
	{ BLOB_CODE, "CodeBlob", "_code_offset" },
	{ BLOB_CODE_END, "CodeBlob", "_data_offset" },
	{ BLOB_FRAME_SIZE, "CodeBlob", "_frame_size" },
	{ BLOB_FRAME_COMPLETE, "CodeBlob", "_frame_complete_offset" },
	{ BLOB_MUTABLE, "CodeBlob", "_mutable_data" },
	{ NMETHOD_ID, "nmethod", "_compile_id" },
	{ NMETHOD_METHOD, "CompiledMethod", "_method" },
	{ NMETHOD_METHOD, "nmethod", "_method" },
	{ NMETHOD_ENTRY, "nmethod", "_verified_entry_point" },
	{ NMETHOD_ENTRY, "nmethod", "_verified_entry_offset" },
	{ NMETHOD_STUBS, "nmethod", "_stub_offset" },
	{ NMETHOD_DEOPT, "CompiledMethod", "_deopt_handler_begin" },
	{ NMETHOD_DEOPT, "nmethod", "_deopt_handler_offset" },
	{ NMETHOD_DEOPT_HANDLE, "CompiledMethod", "_deopt_mh_handler_begin" },
	{ NMETHOD_DEOPT_HANDLE, "nmethod", "_deopt_mh_handler_offset" },
	{ NMETHOD_ORIGINAL_PC, "nmethod", "_orig_pc_offset" },
	{ NMETHOD_METADATA, "nmethod", "_metadata_offset" },
	{ NMETHOD_METADATA, "CodeBlob", "_relocation_size" },
	{ NMETHOD_SCOPES, "CompiledMethod", "_scopes_data_begin" },
	{ NMETHOD_SCOPES, "nmethod", "_scopes_data_offset" },
	{ NMETHOD_PCS, "nmethod", "_scopes_pcs_offset" },
	{ NMETHOD_PCS_END, "nmethod", "_dependencies_offset" },
	{ BLOB_MUTABLE_SIZE, "CodeBlob", "_mutable_data_size" },
	{ NMETHOD_TABLES, "nmethod", "_immutable_data" },
	{ NMETHOD_TABLES_SIZE, "nmethod", "_immutable_data_size" },
	{ PC_TYPE, "PcDesc", NULL },
	{ PC_OFFSET, "PcDesc", "_pc_offset" },
	{ PC_SCOPE, "PcDesc", "_scope_decode_offset" },
	{ METHOD_CONSTANT, "Method", "_constMethod" },
	{ CONSTANT_TYPE, "ConstMethod", NULL },
	{ CONSTANT_SIZE, "ConstMethod", "_constMethod_size" },
	{ CONSTANT_POOL, "ConstMethod", "_constants" },
	{ CONSTANT_FLAGS, "ConstMethod", "_flags" },
	{ CONSTANT_FLAGS, "ConstMethod", "_flags._flags" },
	{ CONSTANT_CODE_SIZE, "ConstMethod", "_code_size" },
	{ CONSTANT_NAME, "ConstMethod", "_name_index" },
	{ POOL_TYPE, "ConstantPool", NULL },
	{ POOL_CLASS, "ConstantPool", "_pool_holder" },
	{ POOL_FILE, "ConstantPool", "_source_file_name_index" },
	{ CLASS_NAME, "Klass", "_name" },
	{ SYMBOL_LENGTH, "Symbol", "_length" },
	{ SYMBOL_BODY, "Symbol", "_body[0]" },
};

/* The entries of the two tables. Each table ends with one that has no name. */
struct field_entry {
	uint64_t type_name, field_name, field_type;
	int32_t is_static;
	uint64_t offset, address;
};

struct type_entry {
	uint64_t type_name, superclass_name;
	int32_t is_object, is_integer, is_unsigned;
	uint64_t size;
};

/* Any other type is a pointer, or is never read as a number. */
static struct vm_field describe_field(const char *type, uint64_t offset)
{
	static const struct {
		const char *name;
		uint8_t size;
		bool is_signed;
	} numbers[] = { { "bool", 1, false },
			{ "u2", 2, false },
			{ "int16_t", 2, true },
			{ "u4", 4, false },
			{ "int", 4, true } };

	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
		if (!strcmp(type, numbers[i].name))
			return (struct vm_field){ offset, numbers[i].size, numbers[i].is_signed };
	return (struct vm_field){ offset, sizeof(uint64_t), false };
}

static bool read_field_entry(struct vm *vm, uint64_t address)
{
	struct field_entry entry;
	char type[32], field[32] = "", field_type[32];

	if (!memory_read(vm->runtime, address, &entry, sizeof(entry)) || !entry.type_name)
		return false;
	memory_string(vm->runtime, entry.type_name, type, sizeof(type));
	for (size_t i = 0; i < ARRAY_SIZE(wanted); i++) {
		if (!wanted[i].field || strcmp(wanted[i].type, type) != 0)
			continue;
		if (!*field)
			memory_string(vm->runtime, entry.field_name, field, sizeof(field));
		if (strcmp(wanted[i].field, field) != 0 ||
		    (wanted[i].member > VM_HEAPS &&
		     (entry.is_static || entry.offset > LARGEST_OFFSET)))
			continue;
		memory_string(vm->runtime, entry.field_type, field_type, sizeof(field_type));
		vm->fields[wanted[i].member] =
			describe_field(field_type, entry.is_static ? entry.address : entry.offset);
	}
	return true;
}

static bool read_type_entry(struct vm *vm, uint64_t address)
{
	struct type_entry entry;
	char type[32];

	if (!memory_read(vm->runtime, address, &entry, sizeof(entry)) || !entry.type_name)
		return false;
	memory_string(vm->runtime, entry.type_name, type, sizeof(type));
	for (size_t i = 0; i < ARRAY_SIZE(wanted); i++)
		if (!wanted[i].field && !strcmp(wanted[i].type, type) && entry.size &&
		    entry.size <= LARGEST_OFFSET)
			vm->fields[wanted[i].member] = describe_field("", entry.size);
	return true;
}

bool vm_read_fields(struct vm *vm)
{
	const struct runtime *runtime = vm->runtime;
	uint64_t fields = memory_number(vm->runtime, runtime->symbol, 8);
	uint64_t types =
		memory_number(vm->runtime, runtime->symbol + runtime->file.other_symbol, 8);

	for (size_t i = 0; i < MAX_ENTRIES && read_field_entry(vm, fields); i++)
		fields += sizeof(struct field_entry);
	for (size_t i = 0; i < MAX_ENTRIES && read_type_entry(vm, types); i++)
		types += sizeof(struct type_entry);
	vm->version = (uint32_t)vm_read(vm, 0, VM_VERSION);
	if (vm->version != 17 && vm->version != 21 && vm->version != 25)
		return false;
	for (size_t i = 0; i < VM_MEMBER_COUNT; i++)
		if (!vm->fields[i].size &&
		    (vm->version == 25 ? i != NMETHOD_PCS_END : i < BLOB_MUTABLE))
			return false;
	return true;
}

static int64_t extend(const struct vm_field *field, uint64_t number)
{
	if (!field->is_signed)
		return (int64_t)number;
	return field->size == 2 ? (int16_t)number : (int32_t)number;
}

int64_t vm_read(const struct vm *vm, uint64_t address, enum vm_member member)
{
	const struct vm_field *field = &vm->fields[member];

	return extend(field, memory_number(vm->runtime, address + field->offset, field->size));
}

int64_t vm_get(const struct vm *vm, const uint8_t *copy, size_t size, enum vm_member member)
{
	const struct vm_field *field = &vm->fields[member];
	uint64_t number = 0;

	if (field->offset + field->size <= size)
		memcpy(&number, copy + field->offset, field->size);
	return extend(field, number);
}

struct excerpt vm_copy(struct vm *vm, uint64_t start, uint64_t end)
{
	size_t size = end - start <= LARGEST_COPY && !vm_is_full(vm) ? end - start : 0;
	uint8_t *bytes = arena_alloc(&vm->arena, size);

	vm->runtime->cached_bytes = vm->arena.size;
	return (struct excerpt){ bytes, start,
				 memory_read(vm->runtime, start, bytes, size) ? size : 0,
				 sizeof(uint64_t) };
}

/*
 * See unsigned5.hpp: a byte below 192 ends the number, and each byte counts 64 times the one
 * before. From version 20 no byte is zero, so each is written one higher.
 */
uint32_t vm_next_number(const struct vm *vm, const uint8_t **at, const uint8_t *end)
{
	uint32_t number = 0;

	for (unsigned shift = 0; shift <= 24 && *at < end; shift += 6) {
		uint8_t byte = *(*at)++;

		number += ((uint32_t)byte - (vm->version >= 20)) << shift;
		if (byte < 192)
			break;
	}
	return number;
}
