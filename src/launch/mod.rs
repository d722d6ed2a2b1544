//! The command lines that start an agent: here, through ssh, or through Slurm.
