#pragma once

// Included ahead of Verilator's runtime, which prints through it. halt.cpp defines it.
int verbena_rtl_printf(const char* format, ...);  // NOLINT(modernize-avoid-variadic-functions)
