//! Starts a throwaway master and minions on loopback.
