# A tag such as v0.1.0 publishes the images and the chart under the repository variable REGISTRY, such as
# registry.example.com/mcp. Any registry but GitHub's own also needs REGISTRY_USER and the secret REGISTRY_TOKEN.
name: Release
on:
  push:
    tags: ["v*"]
permissions:
  contents: read
env:
  PROGRAMS: outrigger outrigger-operator outrigger-examples
  DESTINATION: ${{ vars.REGISTRY }}
  USERNAME: ${{ vars.REGISTRY_USER || github.actor }}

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
      - name: There is a registry, and the tag is the version of the crates and the chart
        run: |
          : "${DESTINATION:?set the repository variable REGISTRY}"
          grep -Fx "version = \"${GITHUB_REF_NAME#v}\"" Cargo.toml
          grep -Fx "version: ${GITHUB_REF_NAME#v}" charts/outrigger/Chart.yaml
          grep -Fx "appVersion: ${GITHUB_REF_NAME#v}" charts/outrigger/Chart.yaml
      - run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      - run: make images
      - name: Push
        env:
          ARCH: ${{ matrix.arch }}
          TOKEN: ${{ secrets.REGISTRY_TOKEN || github.token }}
        run: |
          docker login "${DESTINATION%%/*}" --username "$USERNAME" --password-stdin <<<"$TOKEN"
          for name in $PROGRAMS; do
            image=$DESTINATION/$name:${GITHUB_REF_NAME#v}-$ARCH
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
      TOKEN: ${{ secrets.REGISTRY_TOKEN || github.token }}
    steps:
      - uses: actions/checkout@v4
      - name: Join the architectures
        run: |
          docker login "${DESTINATION%%/*}" --username "$USERNAME" --password-stdin <<<"$TOKEN"
          for name in $PROGRAMS; do
            image=$DESTINATION/$name:${GITHUB_REF_NAME#v}
            docker buildx imagetools create --tag "$image" "$image-amd64" "$image-arm64"
          done
      - name: Publish the chart
        run: |
          sed -i "s|registry: localhost|registry: $DESTINATION|" charts/outrigger/values.yaml
          helm package charts/outrigger --destination dist
          helm registry login "${DESTINATION%%/*}" --username "$USERNAME" --password-stdin <<<"$TOKEN"
          helm push dist/outrigger-*.tgz "oci://$DESTINATION/charts"
          gh release create "$GITHUB_REF_NAME" --generate-notes dist/outrigger-*.tgz crds/mcpconnections.yaml
