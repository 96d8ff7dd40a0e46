// What the pins and the reset of each family do, as far as a top level uses them.
module SB_IO #(parameter PIN_TYPE = 0, IO_STANDARD = "", PULLUP = 0)
    (inout PACKAGE_PIN, input OUTPUT_ENABLE, D_OUT_0, output D_IN_0);
  if (PIN_TYPE[5:2]) assign PACKAGE_PIN = D_OUT_0 | !OUTPUT_ENABLE;
  assign D_IN_0 = PACKAGE_PIN;
endmodule
module SB_GB_IO #(parameter PIN_TYPE = 0, IO_STANDARD = "")
    (input PACKAGE_PIN, output GLOBAL_BUFFER_OUTPUT);
  assign GLOBAL_BUFFER_OUTPUT = PACKAGE_PIN;
endmodule
module IB(input I, output O); assign O = I; endmodule
module IBUF(input I, output O); assign O = I; endmodule
module OBZ(input I, T, output O); assign O = I | T; endmodule
module OBUFT(input I, T, output O); assign O = I | T; endmodule
module SGSR(input CLK, GSR); endmodule
module FD1S3AX #(parameter GSR = "") (input CK, D, output reg Q = 0);
  always @(posedge CK) Q <= D;
endmodule
module STARTUPE2(output EOS); assign EOS = 1; endmodule
module BUFGCTRL #(parameter SIM_DEVICE = "") (input I0, I1, S0, S1, CE0, CE1, IGNORE0, IGNORE1, output O);
  assign O = I0 & CE0;
endmodule
module FDPE #(parameter INIT = 1) (input C, CE, PRE, D, output reg Q = INIT);
  always @(posedge C) Q <= PRE | (CE ? D : Q);
endmodule
