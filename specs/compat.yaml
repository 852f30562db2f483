# yaml-language-server: $schema=compat.schema.json
# The driver versions are from NVIDIA's release notes and feeds, the compiler versions are from nixpkgs, and the GPU
# architectures are from CUDA.jl. The GPU architectures of 13.5 are assumed to be the same as those of 13.4. ptx-driver
# is the driver that came with X.Y.0, or with the oldest X.Y.z on record.
11.4:
  min-driver: 450.80.02
  ptx-driver: 470.57.02
  gcc: 11
  clang: 12
  sm: [35, 37, 50, 52, 53, 60, 61, 62, 70, 72, 75, 80, 86, 87]
11.5:
  min-driver: 450.80.02
  ptx-driver: 495.29.05
  gcc: 11
  clang: 12
  sm: [35, 37, 50, 52, 53, 60, 61, 62, 70, 72, 75, 80, 86, 87]
11.6:
  min-driver: 450.80.02
  ptx-driver: 510.39.01
  gcc: 11
  clang: 12
  sm: [35, 37, 50, 52, 53, 60, 61, 62, 70, 72, 75, 80, 86, 87]
11.7:
  min-driver: 450.80.02
  ptx-driver: 515.43.04
  gcc: 11
  clang: 13
  sm: [35, 37, 50, 52, 53, 60, 61, 62, 70, 72, 75, 80, 86, 87]
11.8:
  min-driver: 450.80.02
  ptx-driver: 520.61.05
  gcc: 11
  clang: 14
  sm: [35, 37, 50, 52, 53, 60, 61, 62, 70, 72, 75, 80, 86, 87, 89, 90]
12.0:
  min-driver: 525.60.13
  ptx-driver: 525.60.13
  gcc: 12
  clang: 14
  sm: [50, 52, 53, 60, 61, 62, 70, 72, 75, 80, 86, 87, 89, 90]
12.1:
  min-driver: 525.60.13
  ptx-driver: 530.30.02
  gcc: 12
  clang: 15
  sm: [50, 52, 53, 60, 61, 62, 70, 72, 75, 80, 86, 87, 89, 90]
12.2:
  min-driver: 525.60.13
  ptx-driver: 535.54.03
  gcc: 12
  clang: 16
  sm: [50, 52, 53, 60, 61, 62, 70, 72, 75, 80, 86, 87, 89, 90]
12.3:
  min-driver: 525.60.13
  ptx-driver: 545.23.06
  gcc: 12
  clang: 16
  sm: [50, 52, 53, 60, 61, 62, 70, 72, 75, 80, 86, 87, 89, 90]
12.4:
  min-driver: 525.60.13
  ptx-driver: 550.54.14
  gcc: 13
  clang: 17
  sm: [50, 52, 53, 60, 61, 62, 70, 72, 75, 80, 86, 87, 89, 90]
12.5:
  min-driver: 525.60.13
  ptx-driver: 555.42.02
  gcc: 13
  clang: 17
  sm: [50, 52, 53, 60, 61, 62, 70, 72, 75, 80, 86, 87, 89, 90]
12.6:
  min-driver: 525.60.13
  ptx-driver: 560.28.03
  gcc: 13
  clang: 18
  sm: [50, 52, 53, 60, 61, 62, 70, 72, 75, 80, 86, 87, 89, 90]
12.8:
  min-driver: 525.60.13
  ptx-driver: 570.86.10
  gcc: 14
  clang: 19
  sm: [50, 52, 53, 60, 61, 62, 70, 72, 75, 80, 86, 87, 89, 90, 100, 101, 120]
12.9:
  min-driver: 525.60.13
  ptx-driver: 575.51.03
  gcc: 14
  clang: 19
  sm: [50, 52, 53, 60, 61, 62, 70, 72, 75, 80, 86, 87, 89, 90, 100, 101, 103, 120, 121]
13.0:
  min-driver: 580.65.06
  ptx-driver: 580.65.06
  gcc: 15
  clang: 20
  sm: [75, 80, 86, 87, 88, 89, 90, 100, 103, 110, 120, 121]
13.1:
  min-driver: 580.65.06
  ptx-driver: 590.44.01
  gcc: 15
  clang: 21
  sm: [75, 80, 86, 87, 88, 89, 90, 100, 103, 110, 120, 121]
13.2:
  min-driver: 580.65.06
  ptx-driver: 595.45.04
  gcc: 15
  clang: 21
  sm: [75, 80, 86, 87, 88, 89, 90, 100, 103, 110, 120, 121]
13.3:
  min-driver: 580.65.06
  ptx-driver: 610.43.02
  gcc: 15
  clang: 21
  sm: [75, 80, 86, 87, 88, 89, 90, 100, 103, 110, 120, 121]
13.4:
  min-driver: 580.65.06
  ptx-driver: 615
  gcc: 16
  clang: 22
  sm: [75, 80, 86, 87, 88, 89, 90, 100, 103, 107, 110, 120, 121]
13.5:
  min-driver: 580.65.06
  ptx-driver: 620.70.06
  gcc: 16
  clang: 22
  sm: [75, 80, 86, 87, 88, 89, 90, 100, 103, 107, 110, 120, 121]
