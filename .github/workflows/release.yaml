# A tag such as v0.1.0 publishes the images and the chart to the repository owner's GitHub registry.
name: Release
on:
  push:
    tags: ["v*"]
permissions:
  contents: read
env:
  PROGRAMS: outrigger outrigger-operator outrigger-examples

jobs:
  check:
    uses: ./.github/workflows/ci.yaml

  images:
    needs: check
    strategy:
      matrix:
        include:
          - {arch: amd64, runner: ubuntu-24.04}
          - {arch: arm64, runner: ubuntu-24.04-arm}
    runs-on: ${{ matrix.runner }}
    permissions:
      contents: read
      packages: write
    steps:
      - uses: actions/checkout@v4
      - name: The tag is the version of the crates and the chart
        run: |
          grep -Fx "version = \"${GITHUB_REF_NAME#v}\"" Cargo.toml
          grep -Fx "version: ${GITHUB_REF_NAME#v}" charts/outrigger/Chart.yaml
          grep -Fx "appVersion: ${GITHUB_REF_NAME#v}" charts/outrigger/Chart.yaml
      - run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      - run: make images
      - name: Push
        env:
          ARCH: ${{ matrix.arch }}
          TOKEN: ${{ github.token }}
        run: |
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$TOKEN"
          for name in $PROGRAMS; do
            image=ghcr.io/${GITHUB_REPOSITORY_OWNER,,}/$name:${GITHUB_REF_NAME#v}-$ARCH
            docker load --input "dist/$name.tar"
            docker tag "localhost/$name:local" "$image"
            docker push "$image"
          done

  publish:
    needs: images
    runs-on: ubuntu-24.04
    permissions:
      contents: write
      packages: write
    env:
      GH_TOKEN: ${{ github.token }}
    steps:
      - uses: actions/checkout@v4
      - name: Join the architectures
        run: |
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          for name in $PROGRAMS; do
            image=ghcr.io/${GITHUB_REPOSITORY_OWNER,,}/$name:${GITHUB_REF_NAME#v}
            docker buildx imagetools create --tag "$image" "$image-amd64" "$image-arm64"
          done
      - name: Publish the chart
        run: |
          registry=ghcr.io/${GITHUB_REPOSITORY_OWNER,,}
          sed -i "s|registry: localhost|registry: $registry|" charts/outrigger/values.yaml
          helm package charts/outrigger --destination dist
          helm registry login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          helm push dist/outrigger-*.tgz "oci://$registry/charts"
          gh release create "$GITHUB_REF_NAME" --generate-notes dist/outrigger-*.tgz crds/mcpconnections.yaml
