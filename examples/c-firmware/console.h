/* Text on the UART, which `verbena run --console NODE` shows. */
#ifndef CONSOLE_H
#define CONSOLE_H

#include <stdint.h>

void console_text(const char* text);
void console_number(uint32_t number);

#endif
