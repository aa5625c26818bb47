# The register is taken as unsigned.
s/(int64_t)(raw << spare_bits)/(raw << spare_bits)/
