// Preloaded, it moves a program's calendar on by 40 days. libfaketime cannot be used, as it fails in a box's process 1.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

static const time_t SHIFT = 40 * 24 * 3600;

int clock_gettime(clockid_t clock, struct timespec *now) {
  int result = syscall(SYS_clock_gettime, clock, now);
  if (clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE) now->tv_sec += SHIFT;
  return result;
}

int gettimeofday(struct timeval *now, void *zone) {
  int result = syscall(SYS_gettimeofday, now, zone);
  now->tv_sec += SHIFT;
  return result;
}

time_t time(time_t *out) {
  struct timespec now;
  clock_gettime(CLOCK_REALTIME, &now);
  return out ? (*out = now.tv_sec) : now.tv_sec;
}

// The kernel must get a deadline by the calendar in its own time.
int pthread_cond_timedwait(pthread_cond_t *condition, pthread_mutex_t *mutex, const struct timespec *deadline) {
  static typeof(pthread_cond_timedwait) *real;
  if (!real) real = dlsym(RTLD_NEXT, "pthread_cond_timedwait");
  struct timespec own = *deadline;
  if (own.tv_sec > 1000000000) own.tv_sec -= SHIFT;
  return real(condition, mutex, &own);
}
