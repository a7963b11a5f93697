/* Copying goroutines in batches, as the kernel's copying is most of a listing's time. */
#include "runtimes/go/batches.h"

#include "base/helper.h"

#include <sched.h>

/* To read over a gap this wide costs less than another system call. */
#define GAP_MAX 2048
/* The rest of a deeper stack is read page by page. */
#define STACK_COPY_BYTES (64 << 10)
/* Few, since a goroutine that moves between its copy and its turn must be read again. */
#define BATCHES_HELD 6
#define BATCHES_WORTH_A_THREAD 8

struct batch_feed {
	const struct go *go;
	const uint64_t *list;
	size_t length, batch_count;
	struct batch batches[BATCHES_HELD];
	pthread_t helper;
	bool has_helper;

	pthread_mutex_t lock; /* of all below */
	pthread_cond_t has_changed;
	size_t begun, given; /* counts of batches; the caller still has the last given */
	bool is_copied[BATCHES_HELD];
};

/* Pieces that follow each other in the list and lie close together, in either order. */
static size_t find_run(const struct piece *pieces, size_t count, uint64_t *start, uint64_t *end)
{
	size_t length = 0;

	*start = *end = pieces->address;
	for (; length < count; length++) {
		uint64_t from = pieces[length].address, to = from + pieces[length].size;

		if (to < from || from > *end + GAP_MAX || to + GAP_MAX < *start)
			break;
		*start = MIN(*start, from);
		*end = MAX(*end, to);
	}
	return MAX(length, 1);
}

/* Reads neighbours together, into a buffer that the next call uses again. */
static void read_pieces(struct target *t, struct piece *pieces, size_t count,
			struct piece_buffer *buffer)
{
	size_t room = 0;

	for (size_t i = 0; i < count; i++)
		room += pieces[i].size + GAP_MAX;
	vector_reserve(buffer, room);

	uint8_t *bytes = buffer->items;

	for (struct piece *piece = pieces; piece < pieces + count;) {
		uint64_t start, end;
		struct piece *last =
			piece + find_run(piece, (size_t)(pieces + count - piece), &start, &end);
		bool is_whole = end > start && target_read(t, start, bytes, end - start);

		for (; piece < last; piece++) {
			piece->bytes = bytes + (piece->address - start);
			if (!is_whole && (end == start || !target_read(t, piece->address,
								       piece->bytes, piece->size)))
				piece->bytes = NULL;
		}
		bytes += end - start;
	}
}

static bool is_sound(const struct goroutine *goroutine)
{
	return goroutine->status <= STATUS_DEAD_EXTRA && goroutine->id &&
	       goroutine->low < goroutine->high;
}

static struct piece stack_piece(const struct goroutine *goroutine)
{
	if (!goroutine_has_saved_frames(goroutine) || goroutine->sp < goroutine->low ||
	    goroutine->sp >= goroutine->high)
		return (struct piece){ 0 };
	return (struct piece){ goroutine->sp,
			       MIN(goroutine->high - goroutine->sp, STACK_COPY_BYTES), NULL };
}

void batch_reread_records(const struct go *go, struct batch *batch)
{
	read_pieces(go->target, batch->records, batch->count, &batch->record_bytes);
}

void batch_copy(const struct go *go, struct batch *batch)
{
	size_t living = 0;

	batch->unreadable = 0;
	batch_reread_records(go, batch);
	for (size_t i = 0; i < batch->count; i++) {
		const struct piece *record = &batch->records[i];
		struct goroutine *goroutine = &batch->goroutines[living];

		if (record->bytes)
			*goroutine = goroutine_decode(go, record->address, record->bytes);
		if (!record->bytes || (goroutine_is_alive(goroutine) && !is_sound(goroutine))) {
			batch->unreadable++;
		} else if (goroutine_is_alive(goroutine)) {
			batch->stacks[living] = stack_piece(goroutine);
			batch->records[living++] = *record;
		}
	}
	batch->count = living;
	read_pieces(go->target, batch->stacks, living, &batch->stack_bytes);
}

/* One thread alone needs only one batch's buffers. */
static size_t place_of(const struct batch_feed *feed, size_t number)
{
	return feed->has_helper ? number % BATCHES_HELD : 0;
}

static void copy_numbered(struct batch_feed *feed, size_t number)
{
	struct batch *batch = &feed->batches[place_of(feed, number)];
	size_t first = number * BATCH_SIZE;

	batch->count = MIN(feed->length - first, BATCH_SIZE);
	for (size_t i = 0; i < batch->count; i++)
		batch->records[i] = (struct piece){ le64toh(feed->list[first + i]),
						    feed->go->layout.g_goid.whole, NULL };
	batch_copy(feed->go, batch);
}

/* Called with the lock held. Copies the next batch if there is room for it, or else waits. */
static void copy_or_wait(struct batch_feed *feed)
{
	size_t number = feed->begun;

	if (number >= MIN(feed->batch_count, MAX(feed->given, 1) - 1 + BATCHES_HELD)) {
		pthread_cond_wait(&feed->has_changed, &feed->lock);
		return;
	}
	feed->begun++;
	pthread_mutex_unlock(&feed->lock);
	copy_numbered(feed, number);
	pthread_mutex_lock(&feed->lock);
	feed->is_copied[place_of(feed, number)] = true;
	pthread_cond_signal(&feed->has_changed);
}

static void *copy_ahead(void *context)
{
	struct batch_feed *feed = context;

	/* A shared table of descriptors makes each read count a reference, in both threads. */
	unshare(CLONE_FILES);
	pthread_mutex_lock(&feed->lock);
	while (feed->begun < feed->batch_count)
		copy_or_wait(feed);
	pthread_mutex_unlock(&feed->lock);
	return NULL;
}

struct batch_feed *batch_feed_new(const struct go *go, const uint64_t *list, size_t length)
{
	struct batch_feed *feed = xcalloc(1, sizeof(*feed));

	feed->go = go;
	feed->list = list;
	feed->length = length;
	feed->batch_count = howmany(length, BATCH_SIZE);
	pthread_mutex_init(&feed->lock, NULL);
	pthread_cond_init(&feed->has_changed, NULL);
	pthread_mutex_lock(&feed->lock);
	feed->has_helper = feed->batch_count >= BATCHES_WORTH_A_THREAD &&
			   go->target->ops->reads_in_any_thread &&
			   helper_start(&feed->helper, copy_ahead, feed);
	pthread_mutex_unlock(&feed->lock);
	return feed;
}

struct batch *batch_feed_next(struct batch_feed *feed)
{
	size_t place = place_of(feed, feed->given);

	if (feed->given == feed->batch_count)
		return NULL;
	pthread_mutex_lock(&feed->lock);
	feed->given++;
	pthread_cond_signal(&feed->has_changed);
	while (!feed->is_copied[place])
		copy_or_wait(feed);
	feed->is_copied[place] = false;
	pthread_mutex_unlock(&feed->lock);
	return &feed->batches[place];
}

void batch_feed_free(struct batch_feed *feed)
{
	pthread_mutex_lock(&feed->lock);
	feed->begun = feed->batch_count;
	pthread_cond_signal(&feed->has_changed);
	pthread_mutex_unlock(&feed->lock);
	if (feed->has_helper)
		pthread_join(feed->helper, NULL);
	for (size_t i = 0; i < BATCHES_HELD; i++) {
		vector_free(&feed->batches[i].record_bytes);
		vector_free(&feed->batches[i].stack_bytes);
	}
	free(feed);
}
