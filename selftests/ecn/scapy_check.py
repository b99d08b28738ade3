# SPDX-License-Identifier: GPL-2.0
"""Has Scapy work out the ICRC of each RoCEv2 packet in a capture. It knows only IPv4's."""
import sys

from scapy.contrib.roce import BTH, CNPPadding
from scapy.layers.inet import IP
from scapy.utils import rdpcap

packets = [packet for packet in rdpcap(sys.argv[1]) if IP in packet and BTH in packet]
cnps = sum(CNPPadding in packet for packet in packets)
bad = 0
for packet in packets:
    sent = bytes(packet)
    del packet[BTH].icrc
    bad += bytes(packet) != sent
print(f"{len(packets)} packets, {cnps} CNPs, {bad} bad")
sys.exit(bad or not cnps)
