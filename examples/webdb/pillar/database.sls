database:
  host: db1
  name: shop
