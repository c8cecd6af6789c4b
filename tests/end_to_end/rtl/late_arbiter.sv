// Our arbiter, renamed prompt_arbiter, behind more timing. With the same ports, its grant takes
// `Stages` more cycles, and comes at most once in `Period` cycles.
module vl_arbiter #(
    parameter int Stages = 0,
    parameter int Period = 1
) (
    input logic clk_i, rst_ni, read_i, write_i, map_i, charge_i,
    input logic [11:0] addr_i,
    input logic [31:0] wdata_i, ram_rdata_i,
    input logic [7:0] input_i,
    input logic [3:0] sl_i,
    input logic [14:0] ready_i, words_i,
    output logic [31:0] rdata_o, ram_wdata_o,
    output logic [3:0] vl_o,
    output logic [14:0] grant_o,
    output logic ram_read_o, ram_write_o,
    output logic [8:0] ram_addr_o
);
  logic [14:0] grants[Stages+1];
  int rest_q;

  prompt_arbiter u_inner (.*, .grant_o(grants[0]));

  for (genvar stage = 1; stage <= Stages; stage++) begin : gen_stage
    always_ff @(posedge clk_i) grants[stage] <= !rst_ni || charge_i ? '0 : grants[stage-1];
  end

  always_ff @(posedge clk_i) rest_q <= !rst_ni ? 0 : charge_i ? Period - 1 : rest_q - int'(rest_q > 0);

  assign grant_o = rest_q == 0 ? grants[Stages] : '0;
endmodule
