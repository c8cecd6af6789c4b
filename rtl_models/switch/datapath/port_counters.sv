// A port's running totals, from which the chip makes its performance counters.
module port_counters (
    input  logic                             clk_i,
    input  logic                             rst_ni,
    input  logic                             sent_i,
    input  logic [switch_pkg::WordsBits-1:0] sent_words_i,
    input  logic [                     15:0] sent_dlid_i,
    input  logic                             received_i,
    input  logic [switch_pkg::WordsBits-1:0] received_words_i,
    input  logic [                     15:0] received_dlid_i,
    input  logic                             discarded_i,
    input  logic                             overrun_i,
    input  logic                             waiting_i,
    input  logic [                     11:0] offset_i,          // of a register's low word
    output logic [                     63:0] rdata_o            // 0 for another part's register
);
  logic [63:0] xmit_words_q, xmit_packets_q, xmit_multicast_q, xmit_discards_q, xmit_wait_q;
  logic [63:0] rcv_words_q, rcv_packets_q, rcv_multicast_q, overruns_q;

  function automatic logic is_multicast(input logic [15:0] lid);
    is_multicast = lid >= 16'hC000 && lid != 16'hFFFF;
  endfunction

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      {xmit_words_q, xmit_packets_q, xmit_multicast_q, xmit_discards_q, xmit_wait_q} <= '0;
      {rcv_words_q, rcv_packets_q, rcv_multicast_q, overruns_q} <= '0;
    end else begin
      if (sent_i) begin
        xmit_words_q   <= xmit_words_q + 64'(sent_words_i);
        xmit_packets_q <= xmit_packets_q + 1'b1;
        if (is_multicast(sent_dlid_i)) xmit_multicast_q <= xmit_multicast_q + 1'b1;
      end
      if (received_i) begin
        rcv_words_q   <= rcv_words_q + 64'(received_words_i);
        rcv_packets_q <= rcv_packets_q + 1'b1;
        if (is_multicast(received_dlid_i)) rcv_multicast_q <= rcv_multicast_q + 1'b1;
      end
      if (discarded_i) xmit_discards_q <= xmit_discards_q + 1'b1;
      if (overrun_i) overruns_q <= overruns_q + 1'b1;
      if (waiting_i) xmit_wait_q <= xmit_wait_q + 1'b1;
    end
  end

  always_comb begin
    case (32'(offset_i))
      verbena_regs_pkg::PortXmitWordsOffset: rdata_o = xmit_words_q;
      verbena_regs_pkg::PortXmitPacketsOffset: rdata_o = xmit_packets_q;
      verbena_regs_pkg::PortRcvWordsOffset: rdata_o = rcv_words_q;
      verbena_regs_pkg::PortRcvPacketsOffset: rdata_o = rcv_packets_q;
      verbena_regs_pkg::PortXmitMulticastOffset: rdata_o = xmit_multicast_q;
      verbena_regs_pkg::PortRcvMulticastOffset: rdata_o = rcv_multicast_q;
      verbena_regs_pkg::PortXmitDiscardsOffset: rdata_o = xmit_discards_q;
      verbena_regs_pkg::PortBufferOverrunsOffset: rdata_o = overruns_q;
      verbena_regs_pkg::PortXmitWaitOffset: rdata_o = xmit_wait_q;
      default: rdata_o = '0;
    endcase
  end
endmodule
