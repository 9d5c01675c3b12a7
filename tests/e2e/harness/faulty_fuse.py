"""faulty_fuse.py PATH stale|hung: mounts a FUSE file system that returns ESTALE, or never replies.

A process whose request has been read but has no reply cannot be killed, as on a hung network mount. Prints "mounted"
after the mount, and "hanging" for each request that gets no reply.
"""

import ctypes
import errno
import os
import struct
import sys

INIT_OPCODE = 26
NO_REPLY_OPCODES = {2, 36, 42}  # FORGET, INTERRUPT and BATCH_FORGET

mount_point, failure_mode = sys.argv[1:]
device = os.open("/dev/fuse", os.O_RDWR)
options = f"fd={device},rootmode=40000,user_id=0,group_id=0,allow_other"
if ctypes.CDLL(None, use_errno=True).mount(b"faulty", mount_point.encode(), b"fuse", 0, options.encode()):
    sys.exit(f"cannot mount {mount_point}: {os.strerror(ctypes.get_errno())}")

while True:
    _, opcode, request_id = struct.unpack_from("IIQ", os.read(device, 1 << 20))
    if opcode == INIT_OPCODE:
        os.write(device, struct.pack("IiQIIIIHHI", 40, 0, request_id, 7, 22, 0, 0, 0, 0, 4096))
        print("mounted", flush=True)
    elif opcode in NO_REPLY_OPCODES:
        pass
    elif failure_mode == "stale":
        os.write(device, struct.pack("IiQ", 16, -errno.ESTALE, request_id))
    else:
        print("hanging", flush=True)
