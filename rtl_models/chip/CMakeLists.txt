verbena_layer(chip SOURCES chip.cpp link_layer.cpp mailbox.cpp SEES verbena::link)
