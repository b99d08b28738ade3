# SPDX-License-Identifier: GPL-2.0
# Applied to build-time copies of lib/kunit and include/kunit.  CONFIG_KUNIT
# itself stays undefined: it changes struct module and struct task_struct.
s/IS_\(ENABLED\|MODULE\)(CONFIG_KUNIT)/1/
s/current->kunit_test = \(.*\);/kunit_stock_set_test(\1);/
s/current->kunit_test/kunit_stock_test()/g
s/struct module \*/struct kunit_stock_module */
s/\b\(\(un\)\?register\)_module_notifier/kunit_stock_\1/
s/__UNIQUE_ID(array)/__UNIQUE_ID(kunit_stock_suites)/
s/mm_alloc()/kunit_stock_get_mm()/
/^\tarch_pick_mmap_layout(/d
