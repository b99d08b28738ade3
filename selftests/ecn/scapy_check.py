# SPDX-License-Identifier: GPL-2.0
"""Has Scapy work out the ICRC of each RoCEv2 packet in a capture."""
import sys

from scapy.contrib.roce import BTH, CNPPadding
from scapy.layers.inet import IP
from scapy.layers.inet6 import IPv6
from scapy.packet import Padding
from scapy.utils import rdpcap

packets = [packet for packet in rdpcap(sys.argv[1]) if BTH in packet]
cnps4, cnps6 = (sum(CNPPadding in packet and ip in packet for packet in packets) for ip in (IP, IPv6))
bad = tagged = 0
for packet in packets:
    # A tag follows the UDP datagram. UDP cuts it off, but Scapy would add it to the ICRC.
    if Padding in packet:
        packet[Padding].underlayer.remove_payload()
        tagged += 1
    sent = bytes(packet)
    del packet[BTH].icrc
    bad += bytes(packet) != sent
print(f"{len(packets)} packets, {cnps4} IPv4 and {cnps6} IPv6 CNPs, {tagged} tagged, {bad} bad")
sys.exit(bad or not cnps4 or not cnps6 or not tagged)
