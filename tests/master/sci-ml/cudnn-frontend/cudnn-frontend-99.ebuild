EAPI=8

DESCRIPTION="Has a higher version than any of the overlay's"
SLOT="0"
KEYWORDS="amd64"
