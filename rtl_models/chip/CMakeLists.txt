verbena_layer(chip SOURCES chip.cpp mailbox.cpp SEES verbena::link)
