verbena_layer(qos SOURCES opensm_conf.cpp SEES verbena::input verbena::sm USES fmt::fmt)
