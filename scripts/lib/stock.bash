# STOCK names a folder with the stock rds-ping, rds-stress and rds-info, or with one such folder
# for each release.

# Prints the folder of each release, the newest last.
stock_releases() {
    find "$(realpath "$STOCK")" -maxdepth 2 -name rds-stress -printf '%h\n' | sort -V
}

newest_stock() {
    stock_releases | tail -n 1
}
