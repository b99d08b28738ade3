hwtell-ecn(1)

# NAME

hwtell-ecn - watch and set congestion control for Soft-RoCE

# SYNOPSIS

*hwtell ecn status* [*--json*] [_device_]

*hwtell ecn top* [*-i* _seconds_] [*-n* _count_] [*--json*] [_device_]

*hwtell ecn stats* [*--json* | *--prometheus*] [_device_]

*hwtell ecn get* [*--json*] [_device_] [_name_...]

*hwtell ecn set* [_device_] _name_=_value_...

*hwtell ecn enable* | *disable* [_device_]

# DESCRIPTION

*set*, *enable* and *disable* load rxe_ecn_mod if need be, which turns congestion
control on for every device. The others fail while it is not loaded. _device_ is an rxe device or its
network interface. With none, the command is for every device of this network
namespace. *set*, *enable* and *disable* need CAP_NET_ADMIN. A byte of a name
that is not printable is shown as \\x_NN_, and _device_ may be in either form.

*status* says "working", "no marks arrive", "peer sends no CNPs", "starved",
"a QP's timeout is under the round trip", "peer unreachable" or "disabled", and
what to do about it.

*top* shows each QP: its peer and owner, what it sends, the rate or window that
its law allows, marks and CNPs received, losses, and the packets held.

*stats* prints the counters. The first four have mlx5's names.

*get* prints each setting with its unit, range and default, or only the values
of those named.

*set* changes all the settings given, or none. *law* is *auto* or *dcqcn*. Any
_value_ may be *default*.

*disable* sends what is held, and leaves the device as stock rxe.

# OPTIONS

*-j*, *--json*
	Print an array with an object for each device or, from *top*, one line for
	each frame with an object for each QP.

*-p*, *--prometheus*
	Print Prometheus's text format, with node_exporter's names and HELP lines for
	mlx5's counters.

*-i*, *--interval* _seconds_
	The time between frames, from 0.01 to 3600. The default is 1.

*-n*, *--count* _count_
	Stop after so many frames. The default is 1, or no end on a terminal.

# EXIT STATUS

0 on success, whatever the status; 1 on failure; 2 for misuse, such as a value
out of range.

# SEE ALSO

*rxe_ecn*(7), *rdma-link*(8)
