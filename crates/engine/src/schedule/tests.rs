//! Tables of graphs and what the scheduler makes of them.
