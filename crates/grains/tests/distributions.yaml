# The files in /etc of each distribution. distributions.json holds what Salt made of them: see record.py.
debian:
  os-release: |-
    PRETTY_NAME="Debian GNU/Linux 12 (bookworm)"
    NAME="Debian GNU/Linux"
    VERSION_ID="12"
    VERSION="12 (bookworm)"
    VERSION_CODENAME=bookworm
    ID=debian
  debian_version: |-
    12.5
debian-testing:
  os-release: |-
    PRETTY_NAME="Debian GNU/Linux trixie/sid"
    NAME="Debian GNU/Linux"
    VERSION_CODENAME=trixie
    ID=debian
  debian_version: |-
    trixie/sid
ubuntu:
  os-release: |-
    PRETTY_NAME="Ubuntu 24.04.1 LTS"
    NAME="Ubuntu"
    VERSION_ID="24.04"
    VERSION="24.04.1 LTS (Noble Numbat)"
    VERSION_CODENAME=noble
    ID=ubuntu
    ID_LIKE=debian
  lsb-release: |-
    DISTRIB_ID=Ubuntu
    DISTRIB_RELEASE=24.04
    DISTRIB_CODENAME=noble
    DISTRIB_DESCRIPTION="Ubuntu 24.04.1 LTS"
mint:
  os-release: |-
    NAME="Linux Mint"
    VERSION="21 (Vanessa)"
    ID=linuxmint
    ID_LIKE="ubuntu debian"
    PRETTY_NAME="Linux Mint 21"
    VERSION_ID="21"
    VERSION_CODENAME=vanessa
  lsb-release: |-
    DISTRIB_ID=LinuxMint
    DISTRIB_RELEASE=21
    DISTRIB_CODENAME=vanessa
redhat:
  os-release: |-
    NAME="Red Hat Enterprise Linux"
    VERSION="9.4 (Plow)"
    ID="rhel"
    ID_LIKE="fedora"
    VERSION_ID="9.4"
    PRETTY_NAME="Red Hat Enterprise Linux 9.4 (Plow)"
    CPE_NAME="cpe:/o:redhat:enterprise_linux:9::baseos"
rocky:
  os-release: |-
    NAME="Rocky Linux"
    VERSION="9.3 (Blue Onyx)"
    ID="rocky"
    ID_LIKE="rhel centos fedora"
    VERSION_ID="9.3"
    PRETTY_NAME="Rocky Linux 9.3 (Blue Onyx)"
alma:
  os-release: |-
    NAME="AlmaLinux"
    VERSION="8.9 (Midnight Oncilla)"
    ID="almalinux"
    VERSION_ID="8.9"
    PRETTY_NAME="AlmaLinux 8.9 (Midnight Oncilla)"
centos:
  os-release: |-
    NAME="CentOS Linux"
    VERSION="7 (Core)"
    ID="centos"
    VERSION_ID="7"
    PRETTY_NAME="CentOS Linux 7 (Core)"
  centos-release: |-
    CentOS Linux release 7.9.2009 (Core)
centos-stream:
  os-release: |-
    NAME="CentOS Stream"
    VERSION="9"
    ID="centos"
    VERSION_ID="9"
    PRETTY_NAME="CentOS Stream 9"
fedora:
  os-release: |-
    NAME="Fedora Linux"
    VERSION="40 (Server Edition)"
    ID=fedora
    VERSION_ID=40
    VERSION_CODENAME=""
    PRETTY_NAME="Fedora Linux 40 (Server Edition)"
amazon:
  os-release: |-
    NAME="Amazon Linux"
    VERSION="2023"
    ID="amzn"
    VERSION_ID="2023"
    PRETTY_NAME="Amazon Linux 2023"
oracle:
  os-release: |-
    NAME="Oracle Linux Server"
    VERSION="9.3"
    ID="ol"
    VERSION_ID="9.3"
    PRETTY_NAME="Oracle Linux Server 9.3"
photon:
  os-release: |-
    NAME="VMware Photon OS"
    VERSION="5.0"
    ID=photon
    VERSION_ID=5.0
    PRETTY_NAME="VMware Photon OS/Linux"
sles:
  os-release: |-
    NAME="SLES"
    VERSION="15-SP5"
    VERSION_ID="15.5"
    PRETTY_NAME="SUSE Linux Enterprise Server 15 SP5"
    ID="sles"
    CPE_NAME="cpe:/o:suse:sles:15:sp5"
leap:
  os-release: |-
    NAME="openSUSE Leap"
    VERSION="15.6"
    ID="opensuse-leap"
    VERSION_ID="15.6"
    PRETTY_NAME="openSUSE Leap 15.6"
    CPE_NAME="cpe:/o:opensuse:leap:15.6"
tumbleweed:
  os-release: |-
    NAME="openSUSE Tumbleweed"
    # VERSION="20240901"
    ID="opensuse-tumbleweed"
    VERSION_ID="20240901"
    PRETTY_NAME="openSUSE Tumbleweed"
    CPE_NAME="cpe:2.3:o:opensuse:tumbleweed:20240901:*:*:*:*:*:*:*"
alpine:
  os-release: |-
    NAME="Alpine Linux"
    ID=alpine
    VERSION_ID=3.20.2
    PRETTY_NAME="Alpine Linux v3.20"
arch:
  os-release: |-
    NAME="Arch Linux"
    PRETTY_NAME="Arch Linux"
    ID=arch
    BUILD_ID=rolling
manjaro:
  os-release: |-
    NAME="Manjaro Linux"
    PRETTY_NAME="Manjaro Linux"
    ID=manjaro
  lsb-release: |-
    DISTRIB_ID="ManjaroLinux"
    DISTRIB_RELEASE="24.0.8"
    DISTRIB_CODENAME="Wynsdey"
