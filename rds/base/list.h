/* Additions to liburcu's doubly linked lists.
 *
 * A node that may or may not be on a list is initialised to point at itself, and is removed with
 * cds_list_del_init. So list_is_empty(node) also tells whether a node is on no list. */
#pragma once

#include <stdbool.h>
#include <urcu/list.h>

/* The same as cds_list_empty, which does not accept a const list. */
static inline bool list_is_empty(const struct cds_list_head *list)
{
    return list->next == list;
}

/* Appends the node, unless it is already on a list. */
static inline void list_add_once(struct cds_list_head *node, struct cds_list_head *list)
{
    if (cds_list_empty(node))
        cds_list_add_tail(node, list);
}

/* Moves every member to a new head. The caller can then work through them, and a member that adds
 * itself to the old list again is not visited twice. */
static inline void list_move_all(struct cds_list_head *to, struct cds_list_head *from)
{
    CDS_INIT_LIST_HEAD(to);
    cds_list_splice(from, to);
    CDS_INIT_LIST_HEAD(from);
}

/* Removes and returns the first node. The list must not be empty. */
static inline struct cds_list_head *list_pop(struct cds_list_head *list)
{
    struct cds_list_head *node = list->next;

    cds_list_del_init(node);
    return node;
}
