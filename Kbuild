# SPDX-License-Identifier: GPL-2.0
# The modules that apply to the target kernel. dkms.conf makes the same choice.
obj-$(if $(CONFIG_X86_64),m)	+= lbr_mod/
obj-$(if $(CONFIG_ARM64),m)	+= armpmu_mod/
obj-$(if $(CONFIG_RDMA_RXE),m)	+= rxe_ecn_mod/
