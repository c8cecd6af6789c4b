verbena_layer(peripheral SOURCES rtl_peripheral.cpp SEES verbena::chip verbena::rtl)
