mod adam;
mod kernels;
