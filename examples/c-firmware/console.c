#include "console.h"

#include "verbena/firmware/regs/chip.h"

static void console_character(char character) {
  while ((verbena_read8(VERBENA_UART_LSR) & VERBENA_UART_LSR_THR_EMPTY) == 0) {
  }
  verbena_write8(VERBENA_UART_DATA, (uint8_t)character);
}

void console_text(const char* text) {
  for (; *text != 0; ++text) {
    console_character(*text);
  }
}

void console_number(uint32_t number) {
  uint32_t unit = 1;
  while (number / unit >= 10) {
    unit *= 10;
  }
  for (; unit > 0; unit /= 10) {
    console_character((char)('0' + number / unit % 10));
  }
}
