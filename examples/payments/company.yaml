# What every agent of the company shares.
fpf: 2
roles:
  finance: {description: May approve movements of money.}
