// SPDX-License-Identifier: GPL-2.0-or-later
// The page's files share one scope, which tsc knows and checks.
module.exports = [
	require("@eslint/js").configs.recommended,
	{languageOptions: {sourceType: "script"}, rules: {"no-undef": "off"}},
];
