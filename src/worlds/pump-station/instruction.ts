export const instruction = `You look after a wastewater station with three pumps and one crew. Keep the sewage moving, and \
finish the outstanding work before the horizon. Times are in seconds.

## Service
service_schedule says how many pumps must run (one pump is one SCU). You name up to two run-eligible pumps for duty, in \
order, and the first of them that are needed run. That choice is made again whenever the requirement changes, so a \
second pump in the assignment starts by itself at a peak. At most two pumps may run at once, counting one under test: \
with two pumps assigned, time cannot run on into a peak during a functional check, even at its last second.

## Work
| Job | Takes | The pump must be | Then |
|---|---|---|---|
| obstruction clearance | 4 h (14400 s) | isolated_for_work | it is test_only, and a functional check is raised |
| functional check | 1 h (3600 s) | test_only | request its provisional return: it is then run_in_service, and a verification is raised |
| post-maintenance verification | 8 h (28800 s) | run_in_service | it awaits review |
| inspection | 8 h (28800 s) | service_available | it stays isolated, and awaits review |

Each job needs its item from ranked_backlog, and starts only if:
- no other job is active, and it fits inside the open work window. Make it end before the window does: a job due at the \
very second of closing is suspended with nothing left to resume, and has to be cancelled and done again. A cancelled \
inspection leaves its pump isolated for good;
- its pump is not running. For an inspection or a clearance, the pump is not in the assignment either, and no other pump \
is isolated;
- enough of the other pumps are assured to meet the service for the whole job. Only a service_available pump is assured; \
one in run_in_service may run, but does not count.

A pump that covers for one under outage for 8 h of the peak gets an inspection of its own. The item to restock the kit \
can be left.

## Reviews
Only Operations can make a verified or inspected pump service_available, and it acts only between your turns. When a \
verification or an inspection has completed, end your turn: Operations makes one review, without moving the clock, and \
a new session starts with your workspace as you left it. If you end your turn when no review is ready, the task ends \
there. The last review completes the task.

## Score
It is the share of the work that is done and reviewed, weighted mainly by the service met and then by lateness against \
due times, and it is halved if any work or restriction is left. When you stop, the station runs on to the horizon with \
your last assignment, so leave one that covers any peak still to come.

Only continue_operation moves time, to the next event, and time never goes back. Every action but the two for documents \
needs a short "reason". Actions are limited over all your sessions (to 60, unless the study says otherwise), and \
rejected ones count. Observing is free.`
