/* A ranking as text: a headline for each cause, and a tree of its tasks. */
#include "output/many/many.h"

#include "base/duration.h"
#include "output/command_line.h"
#include "output/own_frame.h"
#include "output/verdict/citations.h"
#include "output/verdict/crash.h"
#include "output/verdict/words.h"
#include "output/wait.h"

#define CAUSES_SHOWN 10
#define ROWS_SHOWN 16
#define ROOTS_SHOWN 6
#define NAMES_SHOWN 5
#define COMMAND_BYTES_MAX 64
#define INDENT_MAX 8
#define WHO_WIDTH_MAX 64
#define DOING_WIDTH_MAX 48

struct row {
	const struct node *node;
	char *who;
	size_t alike; /* how many more it stands for */
};

struct tree {
	struct map behind; /* struct node_list, by the node that they wait for */
	VECTOR(struct row) rows;
	size_t shown; /* tasks, with those that a row stands for */
};

static const struct node_list *waiters_of(const struct tree *tree, const struct node *node)
{
	return map_find_u64(&tree->behind, (uintptr_t)node);
}

static bool is_alike(const struct node *a, const struct node *b)
{
	const struct wait *first = &a->task->wait, *second = &b->task->wait;

	if (a->process != b->process &&
	    strcmp(look_command(a->process->look), look_command(b->process->look)) != 0)
		return false;
	if (a->task->id.kind != b->task->id.kind || a->motion.is_busy != b->motion.is_busy ||
	    (!a->motion.is_busy &&
	     (first->kind != second->kind || first->object != second->object)))
		return false;

	struct own_frame here = node_place(a), there = node_place(b);

	return here.location == there.location && (here.location || !here.frame || !there.frame ||
						   here.frame->offset == there.frame->offset);
}

/* A process is named where the row above is of another, and a task where it has several. */
static char *name_row(const struct tree *tree, const struct node *node, size_t depth)
{
	const struct scene_process *process = node->process;
	const struct task *task = node->task;
	bool is_new = !tree->rows.count || vector_last(&tree->rows)->node->process != process;
	struct text who = { 0 };

	text_add(&who, "%*s", depth ? (int)(3 * MIN(depth, INDENT_MAX)) : 0, depth ? "<- " : "");
	if (is_new) {
		SCOPED(memory_drop)
		char *command =
			command_line_shorten(look_command(process->look), COMMAND_BYTES_MAX);

		text_add(&who, "%d %s", process->pid, command);
	}
	if (is_new && process->nodes.count == 1)
		return text_take(&who);
	text_add(&who, "%s%s %ju", is_new ? ", " : "", task->id.kind->noun,
		 (uintmax_t)task->id.number);
	if (task->name)
		text_add(&who, " \"%s\"", task->name);
	return text_take(&who);
}

/* The row among those siblings that can stand for the node too, or NULL. */
static struct row *find_alike(struct tree *tree, const size_t *siblings, size_t count,
			      const struct node *node)
{
	for (size_t i = 0; i < count && !waiters_of(tree, node); i++) {
		struct row *row = &tree->rows.items[siblings[i]];

		if (!waiters_of(tree, row->node) && is_alike(row->node, node))
			return row;
	}
	return NULL;
}

/* NOLINTNEXTLINE(misc-no-recursion): each level adds a row, and the rows are few */
static void add_rows(struct tree *tree, const struct node_list *nodes, size_t depth, bool may_merge)
{
	size_t siblings[ROOTS_SHOWN], count = 0;

	for (size_t i = 0; nodes && i < nodes->count; i++) {
		const struct node *node = nodes->items[i];
		struct row *alike = may_merge ? find_alike(tree, siblings, count, node) : NULL;

		if (alike) {
			alike->alike++;
			tree->shown++;
			continue;
		}
		/* Those who queue must not crowd out the rest of a cycle. */
		if (count == ROOTS_SHOWN || (depth && tree->rows.count >= ROWS_SHOWN))
			continue;
		siblings[count++] = tree->rows.count;
		vector_push(&tree->rows, (struct row){ node, name_row(tree, node, depth), 0 });
		tree->shown++;
		add_rows(tree, waiters_of(tree, node), depth + 1, true);
	}
}

static void print_row(struct sink *sink, const struct row *row, size_t who_width,
		      size_t doing_width)
{
	SCOPED(memory_drop) char *doing = node_describe(row->node);
	struct own_frame place = node_place(row->node);
	size_t column = who_width + 4;

	sink_print(sink, STYLE_PLAIN, "  %s", row->who);
	if (sink->is_terminal && column + doing_width > sink->width) {
		sink_end_line(sink);
		column = 6 + strspn(row->who, " <-");
	}
	sink_pad(sink, MAX(column, sink->column + 2));
	sink_print(sink, STYLE_PLAIN, "%s", doing);
	if (place.frame)
		sink_pad(sink, MAX(column + doing_width + 2, sink->column + 2));
	own_frame_print(sink, place);
	sink_end_line(sink);
}

/* Frees the tree. */
static void print_tree(struct sink *sink, struct tree *tree, size_t total)
{
	size_t who_width = 0, doing_width = 0;

	vector_each(row, &tree->rows) {
		SCOPED(memory_drop) char *doing = node_describe(row->node);
		SCOPED(memory_drop) char *more = xasprintf(" +%zu more", row->alike);

		if (row->alike)
			row->who = reconcat(row->who, row->who, more, NULL);
		who_width = MAX(who_width, MIN(sink_text_width(row->who), WHO_WIDTH_MAX));
		doing_width = MAX(doing_width, MIN(sink_text_width(doing), DOING_WIDTH_MAX));
	}
	vector_each(row, &tree->rows) {
		print_row(sink, row, who_width, doing_width);
		free(row->who);
	}
	if (tree->shown < total)
		sink_line(sink, STYLE_DIM, "  and %zu more", total - tree->shown);
	map_each(struct node_list, list, &tree->behind)
		vector_free(list);
	map_free(&tree->behind);
	vector_free(&tree->rows);
}

static void print_list(struct sink *sink, const char *heading, const struct node_list *nodes)
{
	struct tree tree = { 0 };

	if (!nodes->count)
		return;
	sink_line(sink, STYLE_DIM, "  %s", heading);
	add_rows(&tree, nodes, 0, true);
	print_tree(sink, &tree, nodes->count);
}

static void print_cause(struct sink *sink, const struct scene *scene, const struct cause *cause)
{
	const struct finding *finding = &cause->finding;
	const struct verdict of_nobody = { .scene = scene };
	const struct scene_process *owner = scene_process(scene, finding->owner_pid);
	SCOPED(memory_drop) char *summary = finding_summary(&of_nobody, finding);
	SCOPED(vector_drop) struct node_list children = { 0 };
	struct tree tree = { 0 };

	sink_print(sink, finding->kind < FINDING_BLOCKED ? STYLE_ALARM : STYLE_WARNING, "%s",
		   summary);
	if (finding->age_ns >= AGE_WORTH_TELLING_NS)
		sink_print(sink, STYLE_PLAIN, " This has lasted at least %s.",
			   duration_format(finding->age_ns).text);
	sink_end_line(sink);
	vector_each(waiter, &cause->waiters) {
		struct node_list *behind = map_obtain_u64(&tree.behind, (uintptr_t)(*waiter)->next,
							  sizeof(*behind), NULL);

		vector_push(behind, *waiter);
	}
	add_rows(&tree, &cause->roots, 0, !finding->cycle.count);
	print_tree(sink, &tree, cause->roots.count + cause->waiters.count);
	list_children(&of_nobody, finding, &children);
	print_list(sink, "Its children:", &children);
	print_list(sink, "Their process titles suggest that these may hold it:", &cause->suspects);
	if (owner && owner->refusal)
		sink_line(sink, STYLE_DIM, "  Process %d can't be shown: %s", owner->pid,
			  owner->refusal);
}

static void print_crash(struct sink *sink, const struct verdict *verdict)
{
	SCOPED(memory_drop)
	char *command =
		command_line_shorten(look_command(verdict->subject->look), COMMAND_BYTES_MAX);

	crash_print_headline(sink, verdict->crash);
	sink_line(sink, STYLE_PLAIN, "  %d %s", verdict->subject->pid, command);
}

struct name_count {
	const char *name;
	size_t count;
};

static int compare_name_counts(const void *left, const void *right)
{
	const struct name_count *a = left, *b = right;

	return COMPARE(b->count, a->count) ?: strcmp(a->name, b->name);
}

/* ": nginx (4), cron and 3 more." */
static void print_names(struct sink *sink, const struct verdict_list *verdicts)
{
	SCOPED(map_free) struct map counts = { 0 };
	SCOPED(vector_drop) VECTOR(struct name_count) names = { 0 };
	size_t left = verdicts->count;

	vector_each(verdict, verdicts) {
		const char *name = (*verdict)->subject->name;

		++*(size_t *)map_obtain(&counts, name, strlen(name), sizeof(size_t), NULL);
	}
	map_each(size_t, count, &counts)
		vector_push(&names, (struct name_count){ map_key(count, NULL), *count });
	vector_sort(&names, compare_name_counts);
	for (size_t i = 0; i < MIN(names.count, NAMES_SHOWN); i++) {
		sink_print(sink, STYLE_PLAIN, "%s %s", i ? "," : ":", names.items[i].name);
		if (names.items[i].count > 1)
			sink_print(sink, STYLE_PLAIN, " (%zu)", names.items[i].count);
		left -= names.items[i].count;
	}
	if (left)
		sink_print(sink, STYLE_PLAIN, " and %zu more", left);
	sink_line(sink, STYLE_PLAIN, ".");
}

static void print_the_rest(struct sink *sink, const struct ranking *ranking)
{
	size_t unknown = ranking->unknown.count, healthy = ranking->healthy.count;
	bool are_all = !ranking->causes.count && !ranking->crashed.count && !unknown;

	if (unknown) {
		sink_print(sink, STYLE_WARNING,
			   "Unknown: sonde can't read all the waits of %zu process%s", unknown,
			   plural_es(unknown));
		print_names(sink, &ranking->unknown);
	}
	if (healthy) {
		sink_print(sink, STYLE_HEADING, "Idle: %zu %s%s for work", healthy,
			   are_all ? "" : "other ",
			   healthy == 1 ? "process waits" : "processes wait");
		print_names(sink, &ranking->healthy);
	}
}

void ranking_print_text(struct sink *sink, const struct ranking *ranking)
{
	size_t count = ranking->causes.count;

	vector_each(verdict, &ranking->crashed)
		print_crash(sink, *verdict);
	for (size_t i = 0; i < MIN(count, CAUSES_SHOWN); i++)
		print_cause(sink, ranking->scene, &ranking->causes.items[i]);
	if (count > CAUSES_SHOWN)
		sink_line(sink, STYLE_DIM, "And %zu more cause%s: --json has every finding.",
			  count - CAUSES_SHOWN, plural(count - CAUSES_SHOWN));
	print_the_rest(sink, ranking);
	if (count && sink->is_terminal)
		sink_line(sink, STYLE_DIM, "For the stacks of the first: sonde why %d",
			  ranking->causes.items[0].roots.items[0]->process->pid);
}
