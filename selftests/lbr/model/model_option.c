// SPDX-License-Identifier: GPL-2.0
/* Usage: model_option NAME=VALUE...   Changes options of the LBR model from inside its guest. */
#include <err.h>
#include "../../../lab/model/guest.h"

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++)
		if (!model_set_option(argv[i]))
			errx(1, "no model, or it cannot set '%s' now; see docs/model.md", argv[i]);
	return 0;
}
