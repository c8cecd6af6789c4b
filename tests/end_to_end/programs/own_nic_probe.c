/* Drives examples/own-nic with the lower layers of examples/own-driver, and prints what it finds.
 */

#include <stdio.h>

#include "management.h"

int main(void) {
  static struct nic nic;
  function_open(&nic.function);
  struct verbena_device* device = nic.function.device;
  nic_start(&nic);
  printf("features %#x\n", verbena_device_read(device, VERBENA_BAR_FEATURES));
  printf("lid %u\n", (unsigned)nic_wait_for_port(&nic).lid);

  verbena_device_write(device, VERBENA_BAR_QP_DOORBELL, 0x4321);
  struct verbena_entry entry;
  struct verbena_event event;
  do {
    if (!function_wait(&nic.function, 60000)) {
      fail("no interrupt came");
    }
  } while (!queue_take(&nic.queues[VERBENA_QUEUE_EVENTS], &entry, &event, sizeof event));
  printf("error %u\n", (unsigned)event.code);
  return 0;
}
