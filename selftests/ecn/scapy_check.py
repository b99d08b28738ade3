# SPDX-License-Identifier: GPL-2.0
"""Has Scapy work out the ICRC of each RoCEv2 packet in a capture."""
import sys

from scapy.contrib.roce import BTH, CNPPadding
from scapy.layers.inet import IP
from scapy.layers.inet6 import IPv6
from scapy.utils import rdpcap

packets = [packet for packet in rdpcap(sys.argv[1]) if BTH in packet]
cnps4, cnps6 = (sum(CNPPadding in packet and ip in packet for packet in packets) for ip in (IP, IPv6))
bad = 0
for packet in packets:
    sent = bytes(packet)
    del packet[BTH].icrc
    bad += bytes(packet) != sent
print(f"{len(packets)} packets, {cnps4} IPv4 and {cnps6} IPv6 CNPs, {bad} bad")
sys.exit(bad or not cnps4 or not cnps6)
