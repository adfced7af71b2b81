# Read after the Makefile: links the targets with all of perfreel but main().
../fuzz: $(srcdir)/tests/fuzz/fuzz.c $(filter-out %/main.o,$(perfreel_OBJECTS)) libperfreel.a
	$(COMPILE) -fsanitize=fuzzer -Wl,--wrap=decoder_init -o $@ $^ $(LIBS)
