/* Walking maps and sets. Their nodes are laid out as the debug information says. */
#include "analysis/values/nodes.h"

#define SEARCH_STEPS_MAX 200
#define COUNT_MAX (UINT64_C(1) << 48) /* more nodes would not fit in memory */

/* The members of a node. A list has only next, which in a tree is the right child. */
struct node_layout {
	const char *type, *element, *next, *left, *parent;
	bool is_untyped; /* element is mere storage, for the type that is its argument */
};

static const struct node_layout
	gnu_tree = { "_Rb_tree_node<", "_M_storage", "_M_right", "_M_left", "_M_parent", true },
	gnu_list = { "_Hash_node<", "_M_storage", "_M_nxt", NULL, NULL, true },
	llvm_tree = { "__tree_node<", "__value_", "__right_", "__left_", "__parent_", false },
	llvm_list = { "__hash_node<", "__value_", "__next_", NULL, NULL, false };

/* first and count are members of table that start with those words. */
static const struct container_layout {
	const char *scope, *table, *first, *count;
	const struct node_layout *node;
} layouts[] = {
	{ "std::", "_M_t._M_impl", "_M_header._M_parent", "_M_node_count", &gnu_tree },
	{ "std::", "_M_h", "_M_before_begin", "_M_element_count", &gnu_list },
	{ "std::__1::", "__tree_", "__pair1_", "__pair3_", &llvm_tree },
	{ "std::__1::", "__table_", "__p1_", "__p2_", &llvm_list },
	/* From libc++ 20 on. */
	{ "std::__1::", "__tree_", "__end_node_", "__size_", &llvm_tree },
	{ "std::__1::", "__table_", "__first_node_", "__size_", &llvm_list },
};

static const char *const templates[] = {
	"map<", "multimap<", "unordered_map<", "unordered_multimap<",
	"set<", "multiset<", "unordered_set<", "unordered_multiset<",
};

static const char *template_of(struct catalog *catalog, const struct type *type, const char *scope)
{
	for (size_t i = 0; i < ARRAY_SIZE(templates); i++)
		if (type_is_named(catalog, type, scope, templates[i]))
			return templates[i];
	return NULL;
}

/*
 * The links point only at a base class, so the nodes' own type is found as the argument of the
 * table's allocator. A container inside a comparer or a hasher has other nodes.
 */
static const struct type *find_node_type(struct catalog *catalog, const struct type *type,
					 const struct container_layout *layout, int *steps)
{
	const struct type *argument = type_argument(catalog, type, 0), *found = NULL;
	Dwarf_Die die = argument ? argument->die : (Dwarf_Die){ 0 };
	const char *name = die.addr ? dwarf_diename(&die) : NULL;

	if (name && strncmp(name, layout->node->type, strlen(layout->node->type)) == 0)
		return type_complete(catalog, argument);
	for (struct member member = { 0 };
	     !found && ++*steps < SEARCH_STEPS_MAX && type_next_member(catalog, type, &member);)
		if (!template_of(catalog, member.type, layout->scope))
			found = find_node_type(catalog, member.type, layout, steps);
	return found;
}

static bool find_offset(struct focus *focus, struct value node, const char *name, uint64_t *out)
{
	struct value member;

	if (!value_find_member(focus, node, name, &member))
		return false;
	*out = member.address - node.address;
	return true;
}

static bool measure_node(struct node_walk *walk, const struct type *type,
			 const struct node_layout *layout)
{
	struct focus *focus = walk->focus;
	struct value node = value_at(focus, type, 0), element, pair;

	if (!value_find_member(focus, node, layout->element, &element))
		return false;
	/* libc++ wraps a map's pair. */
	if (walk->is_map && (value_find_member(focus, element, "__cc", &pair) ||
			     value_find_member(focus, element, "__cc_", &pair)))
		element = pair;
	walk->element_offset = element.address;
	walk->element =
		layout->is_untyped ? type_argument(focus->catalog, element.type, 0) : element.type;
	walk->is_tree = layout->left;
	return walk->element && find_offset(focus, node, layout->next, &walk->next_offset) &&
	       (!walk->is_tree || (find_offset(focus, node, layout->left, &walk->left_offset) &&
				   find_offset(focus, node, layout->parent, &walk->parent_offset)));
}

static bool start_as(struct node_walk *walk, struct value container,
		     const struct container_layout *layout)
{
	struct focus *focus = walk->focus;
	const char *template = template_of(focus->catalog, container.type, layout->scope);
	struct value table, first, count;
	int steps = 0;

	if (!template || !value_find_path(focus, container, layout->table, &table) ||
	    !value_find_path(focus, table, layout->first, &first) ||
	    !value_find_path(focus, table, layout->count, &count))
		return false;
	const struct type *node = find_node_type(focus->catalog, table.type, layout, &steps);

	walk->is_map = strstr(template, "map<");
	if (!node || !measure_node(walk, node, layout->node) ||
	    value_word(focus, count, 0, &walk->count) || value_word(focus, first, 0, &walk->next))
		return false;
	if (walk->count > COUNT_MAX) {
		walk->failure = ABSENT_DAMAGED;
		walk->count = 0;
	}
	return true;
}

bool node_walk_start(struct node_walk *walk, struct focus *focus, struct value container)
{
	walk->focus = focus;
	for (size_t i = 0; i < ARRAY_SIZE(layouts); i++)
		if (start_as(walk, container, &layouts[i]))
			return true;
	return false;
}

static enum absence read_link(struct node_walk *walk, uint64_t node, uint64_t offset, uint64_t *out)
{
	return focus_read_uint(walk->focus, node + offset, walk->focus->catalog->word_size, out);
}

/* Steps onto walk->next, which must be new, and in a tree must point back at its parent. */
static enum absence enter(struct node_walk *walk)
{
	uint64_t node = walk->next, link;
	enum absence absence = read_link(
		walk, node, walk->is_tree ? walk->parent_offset : walk->next_offset, &link);
	bool is_new;

	if (absence)
		return absence;
	map_obtain_u64(&walk->seen, node, 0, &is_new);
	if (!is_new || map_count(&walk->seen) > walk->count || walk->height == TREE_HEIGHT_MAX ||
	    (walk->is_tree && walk->previous && link != walk->previous))
		return ABSENT_DAMAGED;
	walk->ancestors[walk->height++] = walk->previous = node;
	walk->next = 0;
	return walk->is_tree ? read_link(walk, node, walk->left_offset, &walk->next) : PRESENT;
}

bool node_walk_next(struct node_walk *walk, struct value *out)
{
	while (!walk->failure && walk->next)
		walk->failure = enter(walk);
	if (!walk->failure && walk->height == 0 && walk->given < walk->count)
		walk->failure = ABSENT_DAMAGED;
	if (walk->has_ended || (!walk->failure && walk->height == 0))
		return false;
	if (walk->failure) {
		*out = value_absent(walk->element, walk->failure);
		out->address = walk->next;
		walk->has_ended = true;
		return true;
	}
	walk->previous = walk->ancestors[--walk->height];
	walk->failure = read_link(walk, walk->previous, walk->next_offset, &walk->next);
	walk->given++;
	*out = value_at(walk->focus, walk->element, walk->previous + walk->element_offset);
	return true;
}
