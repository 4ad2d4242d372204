"""What a binary is made of: its components and their licences, as CycloneDX and SPDX."""
