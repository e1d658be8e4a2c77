base:
  '*':
    - shop
    - shop.banner
