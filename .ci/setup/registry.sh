# shellcheck shell=bash
# For the tests in host/tests/registry: oras, and both generations of cosign, which store their
# signatures differently. The registry itself is Debian's docker-registry.

export ASSAY_REGISTRY_TOOLS=$CI_TOOLS/registry-1
if [ ! -e "$ASSAY_REGISTRY_TOOLS/.installed" ]; then
  for package in cosign=2.6.0 cosign=3.0.4 oras=1.2.3; do
    micromamba create --yes --quiet --prefix "$ASSAY_REGISTRY_TOOLS/${package/=/-}" \
      --channel conda-forge "$package"
  done
  touch "$ASSAY_REGISTRY_TOOLS/.installed"
fi
