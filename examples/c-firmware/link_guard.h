#ifndef LINK_GUARD_H
#define LINK_GUARD_H

/* Polls each port's error counter. It disables a port that has too many errors, and tells the
 * subnet manager. It must have a lower priority than the task of the agents. */
void link_guard_task(void);

#endif
