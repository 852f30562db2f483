EAPI=8

DESCRIPTION="Stands in for the package that sci-ml/pytorch-bin blocks"
SLOT="0"
KEYWORDS="amd64"
