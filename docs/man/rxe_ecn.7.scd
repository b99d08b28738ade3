rxe_ecn(7)

# NAME

rxe_ecn - RoCEv2 congestion control for Soft-RoCE

# SYNOPSIS

*modprobe rxe_ecn_mod* [*law=auto*|*dcqcn*] [*enable=1*|*0*]

*\#include <hwtell/ecn_abi.h>*

# DESCRIPTION

rxe_ecn_mod sets ECT(0) on the RC and UC packets of each rxe device, answers
congestion marks with CNPs, and paces the QPs to each peer. The parameters give the law and
the state that each device starts with. Loading fails with ENODEV if rdma_rxe
does not load, and with ENOMEM if a device cannot be given its state. The same
for a device that is added later is logged, and leaves it as stock rxe.

# NETLINK

The generic netlink family is *rxe_ecn*. A caller sees the devices whose
interface is in its network namespace. The header gives each attribute's type.
Names below lack the prefixes RXE_ECN_CMD\_ and RXE_ECN_A\_.

*GET* (dump)
	One message for each device: DEVICE, NETDEV, ENABLED, LAW, FLOWS, HELD,
	STATUS with STATUS_AGE and PEER where they apply, a KNOB for each setting
	and a COUNTER for each counter.

*FLOWS* (dump)
	One message for each QP: DEVICE, LOCAL, PEER, PEER_QPN, HELD, BYTES, MARKS,
	CNPS_SENT, CNPS and LOSSES; and where known QPN, OWNER, PID, RTT, and RATE or
	WINDOW. The window is that of all QPs to the peer, and both are absent
	while nothing limits the QP.

*SET*
	DEVICE, with any of ENABLED, LAW and KNOB. A KNOB holds NAME and VALUE. If
	any part is refused, nothing changes.

# ERRORS

All but the first come with an extended acknowledgement.

*EPERM*
	SET without CAP_NET_ADMIN in the first user namespace.

*ENODEV*
	There is no such rxe device in the caller's namespace.

*ENOENT*
	There is no such setting.

*ERANGE*
	A value is out of range.

*EINVAL*
	The law is unknown, or an attribute is missing, unknown or malformed.

# SEE ALSO

*hwtell-ecn*(1), *rxe*(7), *netlink*(7)
