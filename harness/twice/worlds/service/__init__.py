"""The world `service`: a paid service, with a ledger of its runs, charges and payouts."""
