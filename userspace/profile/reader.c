// SPDX-License-Identifier: GPL-2.0-only
#include "profile/reader.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>
#include <zlib.h>
#include <zstd.h>

#include "profile/decoder.h"
#include "profile/folded.h"

#define DAMAGE_WORDS " is cut or damaged at byte "

struct reader {
	FILE *in;
	const char *name;
	struct bytes window; /* bytes read from the file */
	size_t taken;	     /* how many of those have been consumed */
	uint64_t offset;     /* in the file, of the first byte not taken */
	struct bytes unpacked;
	ZSTD_DCtx *decompressor;
	struct decoder decoder;
	uint64_t intact_blocks, unpacked_total;
	const char *damage; /* the first that was met */
	uint64_t damage_offset;
	bool has_segment;
	const struct follower *follower; /* or NULL */
};

/* The next `size` bytes, or NULL at the end of the file. They last until the next peek. */
static const uint8_t *peek(struct reader *reader, size_t size)
{
	struct bytes *window = &reader->window;
	size_t held = window->count - reader->taken;

	if (held < size) {
		size_t wanted = size - held + (reader->follower ? 0 : 65536);

		if (held)
			memmove(window->items, window->items + reader->taken, held);
		reader->taken = 0;
		window->count = held;
		vec_reserve(window, wanted);
		window->count += fread(window->items + held, 1, wanted, reader->in);
		if (window->count < size)
			return NULL;
	}
	return window->items + reader->taken;
}

static void skip(struct reader *reader, size_t size)
{
	reader->taken += size;
	reader->offset += size;
}

static bool note_damage(struct reader *reader, const char *damage)
{
	if (!reader->damage) {
		reader->damage = damage;
		reader->damage_offset = reader->offset;
	}
	return false;
}

static bool peek_segment_header(struct reader *reader, struct segment_header *header)
{
	const uint8_t *bytes = peek(reader, sizeof(*header));

	if (!bytes || memcmp(bytes, SEGMENT_MAGIC, sizeof(header->magic)) != 0)
		return false;
	memcpy(header, bytes, sizeof(*header));
	return header->checksum == crc32_z(0, bytes, offsetof(struct segment_header, checksum));
}

static bool unpack(struct reader *reader, const uint8_t *packed, const struct block_header *header)
{
	/* The extra byte of room reveals a block that unpacks to more than its header says. */
	vec_extend(&reader->unpacked, (size_t)header->unpacked_size + 1);

	ZSTD_inBuffer in = { packed, header->packed_size, 0 };
	ZSTD_outBuffer out = { reader->unpacked.items, (size_t)header->unpacked_size + 1, 0 };

	return !ZSTD_isError(ZSTD_decompressStream(reader->decompressor, &out, &in)) &&
	       in.pos == in.size && out.pos == header->unpacked_size;
}

/* The second limit keeps a small file from filling memory before the decoder's limits are met. */
static bool block_is_within_limits(struct reader *reader, const struct block_header *header)
{
	uint64_t allowance = FORMAT_FREE_EXPANSION + FORMAT_MAX_EXPANSION * reader->offset;

	if (header->packed_size > FORMAT_MAX_BLOCK || header->unpacked_size > FORMAT_MAX_BLOCK)
		reader->decoder.problem = "a block of over 4 MiB";
	else if (reader->unpacked_total + header->unpacked_size > allowance)
		reader->decoder.problem = "data that unpack to over 1,000 times their size";
	else
		return true;
	reader->decoder.over_limit = true;
	return false;
}

static bool read_block(struct reader *reader, uint32_t sequence)
{
	static const char cut_short[] =
		"it ends early, as when the recorder is killed or still runs";
	struct block_header header;
	const uint8_t *bytes = peek(reader, sizeof(header));

	if (!bytes)
		return note_damage(reader, cut_short);
	memcpy(&header, bytes, sizeof(header));
	if (memcmp(header.magic, BLOCK_MAGIC, sizeof(header.magic)) != 0 ||
	    header.checksum != crc32_z(0, bytes, offsetof(struct block_header, checksum)) ||
	    header.sequence != sequence)
		return note_damage(reader, "a block is missing or its header is damaged");
	if (!block_is_within_limits(reader, &header))
		return false;
	bytes = peek(reader, sizeof(header) + header.packed_size);
	if (!bytes)
		return note_damage(reader, cut_short);
	bytes += sizeof(header);
	if (header.data_checksum != crc32_z(0, bytes, header.packed_size))
		return note_damage(reader, "a block's checksum is wrong");
	reader->unpacked_total += header.unpacked_size;
	if (!unpack(reader, bytes, &header))
		return note_damage(reader, "a block does not unpack");
	if (!decoder_take_block(&reader->decoder, reader->unpacked.items, header.unpacked_size))
		return note_damage(reader, reader->decoder.problem);
	skip(reader, sizeof(header) + header.packed_size);
	reader->intact_blocks++;
	if (reader->follower)
		reader->follower->grown(reader->follower->context, reader->decoder.profile);
	return true;
}

bool profile_refuse(const char *name, const char *limit, struct error *error)
{
	error_set(error, "cannot read %s: it exceeds a limit, with %s", name, limit);
	return error_advise(error, "Record for a shorter time or at a lower rate, "
				   "or read fewer profiles at once.");
}

static void end_segment(const struct reader *reader)
{
	if (reader->follower && reader->follower->ended && reader->has_segment)
		reader->follower->ended(reader->follower->context, reader->decoder.profile);
}

static bool read_segment(struct reader *reader, uint32_t version, struct error *error)
{
	if (version > FORMAT_VERSION) {
		error_set(error,
			  "cannot read %s: its format is version %u, and this ringprof knows %u",
			  reader->name, version, FORMAT_VERSION);
		return error_advise(error,
				    "Read it with the ringprof that wrote it, or a newer one.");
	}
	if (reader->follower) {
		struct profile *profile = reader->decoder.profile;

		end_segment(reader);
		profile_deinit(profile);
		profile_init(profile);
		/* What is not kept beyond its segment may go on for ever. */
		if (!reader->follower->ended)
			reader->decoder.entries = reader->decoder.table_bytes = 0;
	}
	reader->has_segment = true;
	reader->decoder.profile->version = version;
	decoder_begin_segment(&reader->decoder, version);
	ZSTD_DCtx_reset(reader->decompressor, ZSTD_reset_session_only);
	for (uint32_t sequence = 0; !reader->decoder.ended && read_block(reader, sequence);)
		sequence++;
	return !reader->decoder.over_limit ||
	       profile_refuse(reader->name, reader->decoder.problem, error);
}

/* Whether a file that starts badly is still a profile: one magic number or the other survives. */
static bool looks_like_profile(struct reader *reader)
{
	const uint8_t *bytes = peek(reader, sizeof(struct segment_header) + strlen(BLOCK_MAGIC));
	size_t size = MIN(reader->window.count, 8);

	return !memcmp(reader->window.items, SEGMENT_MAGIC, size) ||
	       (bytes &&
		!memcmp(bytes + sizeof(struct segment_header), BLOCK_MAGIC, strlen(BLOCK_MAGIC)));
}

static bool read_segments(struct reader *reader, struct error *error)
{
	bool is_profile = looks_like_profile(reader) && reader->window.count;

	while (is_profile && peek(reader, 1)) {
		struct segment_header header;

		/* After damage, carry on at the next segment: each is complete in itself. */
		if (!peek_segment_header(reader, &header)) {
			note_damage(reader, "a segment's header is damaged");
			skip(reader, 1);
			continue;
		}
		skip(reader, sizeof(header));
		if (!read_segment(reader, header.version, error))
			return false;
	}
	if (!is_profile && reader->window.count) {
		reader->has_segment = folded_read(reader->decoder.profile, &reader->window,
						  reader->in, reader->name, error);
		if (!ferror(reader->in))
			return reader->has_segment;
	}
	if (ferror(reader->in)) {
		error_set(error, "cannot read %s: %s", reader->name, strerror(errno));
		return error_advise(error, "Name a file that 'ringprof record' wrote.");
	}
	if (!is_profile) {
		error_set(error, "cannot read %s: it is empty, not a ringprof profile",
			  reader->name);
		return error_advise(error, "Name a file that 'ringprof record' wrote.");
	}
	if (!reader->intact_blocks) {
		error_set(error, "cannot read %s: no part of it is intact (%s)", reader->name,
			  reader->damage);
		return error_advise(error, "Copy the file again, or make a new recording.");
	}
	return true;
}

static void warn(const struct reader *reader)
{
	const struct decoder *decoder = &reader->decoder;
	bool is_quiet = reader->follower && reader->follower->is_quiet;

	if (decoder->unknown && !is_quiet)
		warning_print("%s has values that this ringprof does not know, such as %s %" PRIu64
			      ": a newer one can show them",
			      reader->name, decoder->unknown, decoder->unknown_value);
	if (decoder->skipped)
		profile_add_warning(decoder->profile,
				    "ringprof " RINGPROF_VERSION
				    " left out parts of a profile that were unknown to it");
	if (!reader->damage)
		return;

	char *text = alloc_printf("%s" DAMAGE_WORDS "%" PRIu64 " (%s); using its intact part",
				  reader->name, reader->damage_offset, reader->damage);

	if (!is_quiet)
		warning_print("%s", text);
	/* This one must be kept, even if the list is full. */
	decoder->profile->warnings.count =
		MIN(decoder->profile->warnings.count, PROFILE_MAX_WARNINGS - 1);
	profile_add_warning(decoder->profile, text);
	free(text);
}

bool profile_is_damaged(const struct profile *profile)
{
	vec_for_each(warning, &profile->warnings)
		if (strstr(profile_string(profile, *warning), DAMAGE_WORDS))
			return true;
	return false;
}

bool profile_read_stream(struct profile *profile, FILE *in, const char *name,
			 const struct follower *follower, struct error *error)
{
	struct reader reader = {
		.in = in, .name = name, .decompressor = ZSTD_createDCtx(), .follower = follower
	};

	if (!reader.decompressor)
		return error_set(error, "cannot read %s: %s", name, strerror(ENOMEM));
	ZSTD_DCtx_setParameter(reader.decompressor, ZSTD_d_windowLogMax, FORMAT_MAX_WINDOW_LOG);
	decoder_init(&reader.decoder, profile);

	bool read = read_segments(&reader, error);

	if (read) {
		warn(&reader);
		end_segment(&reader);
	}
	decoder_deinit(&reader.decoder);
	ZSTD_freeDCtx(reader.decompressor);
	vec_free(&reader.window);
	vec_free(&reader.unpacked);
	return read;
}

static bool read_path(struct profile *profile, const char *path, const struct follower *follower,
		      struct error *error)
{
	if (!strcmp(path, "-"))
		return profile_read_stream(profile, stdin, "standard input", follower, error);

	FILE *in = fopen(path, "re");

	if (!in) {
		bool denied = errno == EACCES;

		error_set(error, "cannot open %s: %s", path, strerror(errno));
		if (denied)
			return error_advise(error, "A profile is private to whoever recorded it: "
						   "read it as that user, or change its owner.");
		return error_advise(error, "Name a profile, or make one with 'ringprof record'.");
	}
	bool read = profile_read_stream(profile, in, path, follower, error);

	fclose(in);
	return read;
}

bool profile_read(struct profile *profile, const char *path, struct error *error)
{
	return read_path(profile, path, NULL, error);
}

bool profile_follow(const char *path, const struct follower *follower, struct error *error)
{
	struct profile profile;

	profile_init(&profile);

	bool read = read_path(&profile, path, follower, error);

	profile_deinit(&profile);
	return read;
}
