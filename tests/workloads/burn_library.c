// SPDX-License-Identifier: GPL-2.0-or-later
#include "spin.h"

SPINNER(library_sixty)
SPINNER(library_thirty)
SPINNER(library_ten)
