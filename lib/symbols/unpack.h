/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Modules that are installed compressed. */
#ifndef OP_SYMBOLS_UNPACK_H
#define OP_SYMBOLS_UNPACK_H

/*
 * Takes @fd, and returns a descriptor of the plain file: the same one if it was not compressed,
 * or -1 if it cannot be unpacked.
 */
int op_unpack(int fd);

#endif
