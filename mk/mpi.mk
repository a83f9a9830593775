# The libraries of rds-info --traffic --mpi, for each MPI whose headers pkg-config finds. They link
# with no MPI, since the program that they are loaded into brings its own.
# For another MPI of either binary interface, set MPI_CFLAGS_openmpi or MPI_CFLAGS_mpich to its -I.

MPI_CFLAGS_openmpi ?= $(shell pkg-config --cflags-only-I ompi-c 2>/dev/null)
MPI_CFLAGS_mpich ?= $(shell pkg-config --cflags-only-I mpich 2>/dev/null)
MPI_KINDS := $(foreach kind,openmpi mpich,$(if $(MPI_CFLAGS_$(kind)),$(kind)))
MPI_SOURCES := $(wildcard mpi/*/*.[ch]) common/base/hash.h
mpi_includes = $(patsubst -I%,-isystem %,$(MPI_CFLAGS_$(1)))

# A job's programs have no sanitizer, so these have none either.
MPI_BUILD = $(CC) $(LANGUAGE) $(WARNINGS) $(CPPFLAGS) $(CFLAGS) -fPIC -fno-lto -pthread $(LDFLAGS) -shared

$(BUILD)/lib/urds/liburds-mpi.so: $(MPI_SOURCES)
	@mkdir -p $(@D)
	$(MPI_BUILD) $(wildcard mpi/intercept/*.c) -ldl -o $@

$(MPI_KINDS:%=$(BUILD)/lib/urds/liburds-%.so): $(BUILD)/lib/urds/liburds-%.so: $(MPI_SOURCES)
	@mkdir -p $(@D)
	$(MPI_BUILD) -fvisibility=hidden $(call mpi_includes,$*) $(wildcard mpi/count/*.c) -o $@

$(BUILD)/lib/urds/start-rank: mpi/start-rank
	install -D $< $@

PRIVATE_FILES += $(if $(MPI_KINDS),$(addprefix $(BUILD)/lib/urds/,start-rank $(patsubst %,liburds-%.so,mpi $(MPI_KINDS))))

build/tidy/mpi/%.ok: LANGUAGE += $(call mpi_includes,$(lastword $(MPI_KINDS)))
build/tidy/tests/mpi/%.ok: LANGUAGE += $(call mpi_includes,$(lastword $(MPI_KINDS)))
