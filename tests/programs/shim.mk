$(PROGRAMS)/built-in-allocator: PROGRAM_FLAGS += -rdynamic
$(PROGRAMS)/marked-functions $(PROGRAMS)/marked-functions.so: PROGRAM_FLAGS += -O2
$(PROGRAMS)/stacks: PROGRAM_FLAGS += -O2 -fPIE -pie
