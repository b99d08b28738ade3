# SPDX-License-Identifier: GPL-2.0
# Compiles against the staged KUnit, where the kernel has none of its own.
ifndef CONFIG_KUNIT
stock := $(dir $(lastword $(MAKEFILE_LIST)))

LINUXINCLUDE := -I$(stock)include $(LINUXINCLUDE)
ccflags-y += -include $(stock)glue.h
ccflags-y += -DCONFIG_KUNIT_DEBUGFS -DCONFIG_KUNIT_DEFAULT_ENABLED \
	-DCONFIG_KUNIT_AUTORUN_ENABLED -DCONFIG_KUNIT_DEFAULT_TIMEOUT=300 \
	$(foreach f,FILTER FILTER_GLOB FILTER_ACTION,-DCONFIG_KUNIT_DEFAULT_$f='""')
endif
